#include "http/api/reads.h"

#include "base/buffer.h"
#include "http/reply.h"

void answer_read(struct exchange *exchange)
{
    exchange_run(exchange, exchange->route->read, reply_outcome);
}

static belfry_status read_counts(struct exchange *exchange, belfry_reader *reader)
{
    return belfry_read_counts(reader, exchange->user, &exchange->answer, &exchange->error);
}

static void reply_counts(struct exchange *exchange)
{
    if (exchange->status == BELFRY_OK &&
        exchange_hold_answer(exchange, &exchange->answer) == BELFRY_OK) {
        reply_tagged(exchange, buffer_slice(&exchange->answer), TYPE_JSON, "private, no-cache");
    } else {
        reply_error(exchange);
    }
}

void answer_counts(struct exchange *exchange)
{
    exchange_run(exchange, read_counts, reply_counts);
}

belfry_status read_page(struct exchange *exchange, belfry_reader *reader)
{
    struct page_request page;
    TRY(query_page(&exchange->query, &page, &exchange->error));
    return belfry_read_page(reader, exchange->user, &page.query, &exchange->answer,
                            &exchange->error);
}

belfry_status read_item(struct exchange *exchange, belfry_reader *reader)
{
    return belfry_read_item(reader, exchange->user, exchange->path.id, &exchange->answer,
                            &exchange->error);
}

belfry_status read_mutes(struct exchange *exchange, belfry_reader *reader)
{
    return belfry_read_mutes(reader, exchange->user, &exchange->answer, &exchange->error);
}

belfry_status read_notification(struct exchange *exchange, belfry_reader *reader)
{
    return belfry_read_notification(reader, exchange->user.tenant, exchange->path.id,
                                    exchange->path.key, &exchange->answer, &exchange->error);
}

belfry_status read_user(struct exchange *exchange, belfry_reader *reader)
{
    return belfry_read_user(reader, exchange->user, &exchange->answer, &exchange->error);
}

static belfry_status list_limit(struct exchange *exchange, uint64_t *limit)
{
    *limit = DEFAULT_PAGE_ITEMS;
    return query_number(&exchange->query, PARAMETER_LIMIT, 1, LIMIT_PAGE_ITEMS, limit,
                        &exchange->error);
}

belfry_status list_notifications(struct exchange *exchange, belfry_reader *reader)
{
    uint64_t after = 0;
    uint64_t limit = 0;
    TRY(query_number(&exchange->query, PARAMETER_AFTER, 0, UINT64_MAX, &after, &exchange->error));
    TRY(list_limit(exchange, &limit));
    return belfry_list_notifications(reader, exchange->user.tenant, after, limit, &exchange->answer,
                                     &exchange->error);
}

belfry_status list_users(struct exchange *exchange, belfry_reader *reader)
{
    uint64_t limit = 0;
    TRY(list_limit(exchange, &limit));
    return belfry_list_users(reader, exchange->user.tenant, exchange->query.values[PARAMETER_AFTER],
                             limit, &exchange->answer, &exchange->error);
}

belfry_status list_readers(struct exchange *exchange, belfry_reader *reader)
{
    uint64_t limit = 0;
    TRY(list_limit(exchange, &limit));
    return belfry_list_readers(reader, exchange->user.tenant, exchange->path.id,
                               exchange->query.values[PARAMETER_AFTER], limit, &exchange->answer,
                               &exchange->error);
}

belfry_status resolve_keys(struct exchange *exchange, belfry_reader *reader)
{
    return belfry_resolve_keys(reader, exchange->user.tenant, exchange->body.data,
                               exchange->body.size, &exchange->answer, &exchange->error);
}

belfry_status count_audience(struct exchange *exchange, belfry_reader *reader)
{
    return belfry_count_audience(reader, exchange->user.tenant, exchange->body.data,
                                 exchange->body.size, &exchange->answer, &exchange->error);
}

belfry_status explain(struct exchange *exchange, belfry_reader *reader)
{
    return belfry_explain(reader, exchange->user, exchange->path.id, &exchange->answer,
                          &exchange->error);
}
