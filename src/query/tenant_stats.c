/* belfry_read_tenant_stats: the size of one tenant, from the index. */
#include "base/json.h"
#include "base/name.h"
#include "query/overdue.h"
#include "query/replica.h"

#include <inttypes.h>

static belfry_status append_stats(belfry_reader *reader, void *context, belfry_buffer *response)
{
    const struct slice *name = context;
    reader_lock(reader);
    uint64_t count = overdue_count_remaining(reader, index_tenant(reader->index, *name));
    reader_unlock(reader);

    buffer_append_text(response, "{\"tenant\":");
    json_append_string(response, *name);
    buffer_printf(response, ",\"notifications\":%" PRIu64 "}", count);
    return BELFRY_OK;
}

belfry_status belfry_read_tenant_stats(belfry_reader *reader, const char *tenant,
                                       belfry_buffer *response, belfry_error *error)
{
    struct slice name = slice_of(tenant);
    TRY(tenant_check(tenant, error));
    return reader_run(reader, append_stats, &name, response, error);
}
