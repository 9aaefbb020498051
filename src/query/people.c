/* An administrator's questions about many users. None holds the index's lock for long. */
#include "base/name.h"
#include "query/answers.h"
#include "query/census.h"
#include "query/notifications.h"
#include "wire/parse.h"

#include <inttypes.h>

/* A search for readers takes this many accounts from one snapshot. */
#define ACCOUNTS_PER_STEP 1024

struct listing {
    struct slice tenant;
    uint64_t id;
    uint64_t limit;
    belfry_buffer after; /* a user's name, or empty */
    bool ended;
};

static belfry_status start_listing(struct listing *listing, const char *tenant, const char *after,
                                   uint64_t limit, belfry_error *error)
{
    *listing = (struct listing){.tenant = slice_of(tenant), .limit = limit};
    TRY(tenant_check(tenant, error));
    TRY(after != NULL ? name_check(slice_of(after), "after", error) : BELFRY_OK);
    TRY(limit_choose(&listing->limit, DEFAULT_PAGE_ITEMS, LIMIT_PAGE_ITEMS, error));
    buffer_append_text(&listing->after, after);
    return BELFRY_OK;
}

static belfry_status seek_after(belfry_reader *reader, const struct listing *listing,
                                uint64_t *tenant, struct record *record)
{
    struct key key;
    TRY(reader_open_tenant(reader, listing->tenant, tenant));
    struct slice after = key_named(&key, *tenant, buffer_slice(&listing->after));
    TRY(txn_seek(reader->txn, TABLE_USERS, after, record));
    return record->found && slice_equal(record->key, after) ? txn_next(reader->txn, record)
                                                            : BELFRY_OK;
}

static void end_list(belfry_buffer *answer, bool more, struct slice last)
{
    buffer_append_text(answer, more ? "],\"next\":" : "],\"next\":null");
    if (more) {
        json_append_string(answer, last);
    }
    buffer_append_byte(answer, '}');
}

static belfry_status read_users(belfry_reader *reader, void *context, belfry_buffer *answer)
{
    const struct listing *listing = context;
    struct record record;
    struct slice last = {0};
    uint64_t tenant = 0;
    size_t start = answer->size;
    TRY(seek_after(reader, listing, &tenant, &record));
    buffer_append_text(answer, "{\"users\":[");
    for (uint64_t count = 0; record_under(&record, tenant);) {
        struct account account;
        TRY(reader_spend(reader, STEPS_PER_PAINT + record.head.size / 8));
        TRY(account_decode(reader->txn, &record, &account));
        if (account.profile.registered) {
            if (count++ == listing->limit || answer->size - start > LIMIT_LIST_BYTES) {
                break;
            }
            last = record_name(&record);
            json_separate(answer);
            buffer_append_text(answer, "{\"id\":");
            json_append_string(answer, last);
            buffer_append_byte(answer, ',');
            profile_append_json(answer, &account.profile);
            buffer_append_byte(answer, '}');
        }
        TRY(txn_next(reader->txn, &record));
    }
    end_list(answer, record_under(&record, tenant), last);
    return BELFRY_OK;
}

belfry_status belfry_list_users(belfry_reader *reader, const char *tenant, const char *after,
                                uint64_t limit, belfry_buffer *answer, belfry_error *error)
{
    struct listing listing;
    TRY(start_listing(&listing, tenant, after, limit, error));
    belfry_status status = reader_run(reader, read_users, &listing, answer, error);
    belfry_buffer_free(&listing.after);
    return status;
}

/* ---- Who has read a notification ---- */

/* Lists the next few users who have any flags, and moves the listing past them. */
static belfry_status read_candidates(belfry_reader *reader, void *context, belfry_buffer *names)
{
    struct listing *listing = context;
    struct header header;
    struct record record;
    struct slice last = {0};
    uint64_t tenant = 0;
    TRY(reader_spend(reader, STEPS_UNBOUNDED));
    TRY(reader_open_tenant(reader, listing->tenant, &tenant));
    TRY(notification_find(reader->txn, tenant, listing->id, SLICE(""), &header, &record));
    TRY(notification_check_not_overdue(reader, listing->id, SLICE("")));
    TRY(seek_after(reader, listing, &tenant, &record));
    for (int i = 0; i < ACCOUNTS_PER_STEP && record_under(&record, tenant); i++) {
        struct account account;
        struct folded folded;
        TRY(account_decode(reader->txn, &record, &account));
        TRY(folded_load(reader->txn, tenant, account.user, &folded));
        last = record_name(&record);
        if (folded.shown.size > 0 ||
            person_acted(index_person(reader->index, account.user), 0, UINT64_MAX)) {
            names_append(names, last);
        }
        TRY(txn_next(reader->txn, &record));
    }
    listing->ended = !record_under(&record, tenant);
    listing->after.size = 0;
    buffer_append(&listing->after, last);
    return BELFRY_OK;
}

static belfry_status read_candidates_locked(belfry_reader *reader, void *context,
                                            belfry_buffer *names)
{
    reader_lock(reader);
    belfry_status status = read_candidates(reader, context, names);
    reader_unlock(reader);
    return status;
}

static belfry_status list_if_read(const struct visit *visit, void *context)
{
    uint64_t id = ((const struct listing *)context)->id;
    enum verdict verdict = VERDICT_GONE;
    TRY(visit_judge(visit, id, &verdict));
    if (verdict == VERDICT_VISIBLE && (runs_at(&visit->inbox->flags.shown, id) & FLAG_READ) != 0) {
        names_append(visit->answer, visit->user);
    }
    return BELFRY_OK;
}

/* Finds one more reader than the limit, if there is one. */
static belfry_status find_readers(belfry_reader *reader, struct listing *listing,
                                  belfry_buffer *candidates, belfry_buffer *readers,
                                  belfry_error *error)
{
    for (uint64_t found = 0; !listing->ended && found <= listing->limit;) {
        candidates->size = 0;
        TRY(reader_run(reader, read_candidates_locked, listing, candidates, error));
        struct slice rest = buffer_slice(candidates);
        for (struct slice name; found <= listing->limit && names_next(&rest, &name);) {
            size_t before = readers->size;
            TRY(reader_visit(reader, listing->tenant, name, list_if_read, listing, readers, error));
            found += readers->size > before;
        }
    }
    return BELFRY_OK;
}

belfry_status belfry_list_readers(belfry_reader *reader, const char *tenant, uint64_t id,
                                  const char *after, uint64_t limit, belfry_buffer *answer,
                                  belfry_error *error)
{
    struct listing listing;
    belfry_buffer candidates = {0};
    belfry_buffer readers = {0};
    TRY(start_listing(&listing, tenant, after, limit, error));
    listing.id = id;
    belfry_status status = find_readers(reader, &listing, &candidates, &readers, error);
    if (status == BELFRY_OK) {
        struct slice rest = buffer_slice(&readers);
        struct slice name = {0};
        buffer_append_text(answer, "{\"users\":[");
        for (uint64_t i = 0; i < listing.limit && names_next(&rest, &name); i++) {
            json_separate(answer);
            json_append_string(answer, name);
        }
        end_list(answer, rest.size > 0, name);
    }
    belfry_buffer_free(&listing.after);
    belfry_buffer_free(&candidates);
    belfry_buffer_free(&readers);
    return status;
}

/* ---- How many an audience reaches ---- */

struct reach {
    struct slice tenant;
    struct draft draft;
    name_vector except;
    uint64_t count;
};

static belfry_status count_user(void *context, struct slice name, const struct account *account)
{
    struct reach *reach = context;
    (void)account;
    reach->count += !names_have(&reach->except, name);
    return BELFRY_OK;
}

static belfry_status read_reach(belfry_reader *reader, void *context, belfry_buffer *answer)
{
    struct reach *reach = context;
    uint64_t tenant = 0;
    TRY(reader_spend(reader, STEPS_UNBOUNDED));
    TRY(reader_open_tenant(reader, reach->tenant, &tenant));
    TRY(census_take(reader->txn, tenant, &reach->draft, count_user, reach));
    buffer_printf(answer, "{\"count\":%" PRIu64 "}", reach->count);
    return BELFRY_OK;
}

static belfry_status parse_reach(struct parse *parse, struct slice body, struct reach *reach)
{
    const struct json *root = NULL;
    const struct json *to = NULL;
    struct slice *sections = reach->draft.sections;
    TRY(parse_body(parse, body.data, body.size, &root));
    TRY(fields_take(parse, root, (const char *const[]){"to", NULL}, &to));
    TRY(parse_audience(parse, to, &reach->draft));
    struct decoder in = {buffer_slice(parse->out)};
    sections[DRAFT_RULE] = take_section(&in);
    parse->names.count = 0;
    names_split(take_section(&in), &parse->names);
    names_make_set(&parse->names);
    names_join(&parse->scratch, &parse->names);
    sections[DRAFT_USERS] = buffer_slice(&parse->scratch);
    names_split(take_section(&in), &reach->except);
    names_sort(&reach->except);
    return BELFRY_OK;
}

belfry_status belfry_count_audience(belfry_reader *reader, const char *tenant, const char *body,
                                    size_t body_size, belfry_buffer *answer, belfry_error *error)
{
    belfry_buffer sections = {0};
    struct parse parse = {&sections, error};
    struct reach reach = {slice_of(tenant)};
    TRY(tenant_check(tenant, error));
    belfry_status status = parse_reach(&parse, (struct slice){body, body_size}, &reach);
    if (status == BELFRY_OK) {
        status = reader_run(reader, read_reach, &reach, answer, error);
    }
    VECTOR_FREE(&reach.except);
    parse_free(&parse);
    belfry_buffer_free(&sections);
    return status;
}
