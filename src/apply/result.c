#include "apply/result.h"

#include "base/json.h"
#include "query/filter.h"
#include "query/notifications.h"
#include "query/walk.h"

static bool has_caller(const belfry_command *command)
{
    return command->done != nullptr;
}

belfry_status result_record_notification(struct writer *writer, belfry_command *command,
                                         const struct header *header, const struct record *record)
{
    return has_caller(command)
               ? notification_append_json(writer_get_reader(writer), header, record,
                                          &command->deferred_users, &command->result)
               : BELFRY_OK;
}

void result_record_profile(belfry_command *command, const struct profile *profile)
{
    if (has_caller(command)) {
        profile_encode(&command->result, profile);
    }
}

static void set_found(void *found, const struct span *)
{
    *(bool *)found = true;
}

/* Sets `found` if the mark covers a notification in the scope, even one that the user deleted. */
static belfry_status find_match(belfry_reader *reader, const struct scope *scope,
                                const struct mark *mark, bool *found)
{
    static const struct buckets no_runs;
    reader->names.count = 0;
    names_split(mark->tags, &reader->names);
    if (!mark->listed) {
        scope_strands(scope, &reader->names, 0, &reader->strands);
        for (uint32_t i = 0; i < reader->strands.count && !*found; i++) {
            walk_strand(&(struct walk){.scope = scope,
                                       .runs = &no_runs,
                                       .first_id = MAX(mark->first, 1),
                                       .last_id = mark->last,
                                       .visit = set_found,
                                       .context = found},
                        reader->strands.items[i]);
        }
    }
    struct decoder ids = {.rest = mark->ids};
    for (uint64_t id = 0; !*found && mark_next_id(&ids, &id);) {
        struct header header;
        enum verdict verdict = VERDICT_GONE;
        TRY(reader_judge(reader, scope, id, &header, &verdict));
        *found = (mark->hidden ? verdict != VERDICT_GONE : verdict == VERDICT_VISIBLE) &&
                 filter_takes_tags(&(struct filter){.tags = reader->names}, header.tags);
    }
    return BELFRY_OK;
}

static belfry_status load_scope(struct writer *writer, struct slice user, struct scope *scope)
{
    struct account account;
    TRY(account_load(&writer->txn, writer->tenant, user, &account));
    scope->user = account.user;
    viewer_set(&scope->viewer, &account.profile);
    scope_reset(scope, writer->index, index_tenant(writer->index, writer->tenant_name));
    return BELFRY_OK;
}

static belfry_status append_unmatched(struct writer *writer, struct decoder entries,
                                      struct scope *scope, belfry_buffer *response)
{
    belfry_reader *reader = writer_get_reader(writer);
    struct slice scope_user = {};
    size_t count = 0;
    buffer_append_text(response, "{\"unmatched\":[");
    for (; entries.rest.size > 0; count++) {
        struct user_mark entry = user_mark_take(&entries);
        bool found = false;
        if (!slice_equal(entry.user, scope_user)) {
            TRY(load_scope(writer, entry.user, scope));
            scope_user = entry.user;
        }
        if (!entry.mark.listed) { /* only a range needs the user's rules */
            scope_refresh(scope, scope->index, scope->tenant);
        }
        TRY(find_match(reader, scope, &entry.mark, &found));
        if (!found) {
            json_separate(response);
            buffer_append_number(response, count);
        }
    }
    buffer_printf(response, "],\"count\":%zu}", count);
    return BELFRY_OK;
}

belfry_status result_record_unmatched(struct writer *writer, belfry_command *command,
                                      struct slice entries)
{
    if (!has_caller(command)) {
        return BELFRY_OK;
    }
    struct scope scope = {};
    belfry_status status =
        append_unmatched(writer, (struct decoder){.rest = entries}, &scope, &command->result);
    scope_free(&scope);
    return status;
}
