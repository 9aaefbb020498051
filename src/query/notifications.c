#include "query/notifications.h"

#include "base/name.h"
#include "inbox/rule.h"
#include "query/overdue.h"
#include "store/payload.h"
#include "wire/fields.h"

#include <inttypes.h>

/* The rest of a request is for the content, the rule and `except`. */
#define PORTION_BYTES (LIMIT_BODY_BYTES - 3 * MIB)

/* So many fit, though every byte of their names needs an escape. */
#define PORTION_USERS (PORTION_BYTES / (2 * LIMIT_NAME_BYTES + 3))

/* The longest list whose names are never deferred. */
constexpr uint32_t MAX_IMMEDIATE_USERS = 1000;

static belfry_status report_not_found(uint64_t id, struct slice key, belfry_error *error)
{
    return key.size > 0 ? FAIL(error, BELFRY_NOT_FOUND, "no notification has the key \"%.*s\"",
                               SLICE_ARGS(key))
                        : FAIL(error, BELFRY_NOT_FOUND, "no notification has the id %" PRIu64, id);
}

belfry_status notification_find(struct txn *txn, uint64_t tenant, uint64_t id, struct slice key,
                                struct header *header, struct record *record)
{
    if (key.size > 0) {
        struct known_key known;
        TRY(known_key_load(txn, tenant, key, &known));
        id = known.id;
    }
    TRY(header_load(txn, tenant, id, header, record));
    return header->id != 0 ? BELFRY_OK : report_not_found(id, key, txn->error);
}

belfry_status notification_check_not_overdue(belfry_reader *reader, uint64_t id, struct slice key)
{
    return reader_hides_overdue(reader, id) ? report_not_found(id, key, reader->error) : BELFRY_OK;
}

belfry_status reader_open_tenant(belfry_reader *reader, struct slice name, uint64_t *tenant)
{
    TRY(reader_open(reader));
    return tenant_load(reader->txn, name, tenant);
}

/* Appends the users' names as array items. A missing name is damage unless `allow_erased`. */
static belfry_status append_names(belfry_reader *reader, uint64_t tenant,
                                  const number_vector *users, bool allow_erased,
                                  belfry_buffer *response)
{
    TRY(reader_spend(reader, (uint64_t)users->count * STEPS_PER_RECORD));
    for (uint32_t i = 0; i < users->count; i++) {
        struct key key;
        struct slice name;
        TRY(name_load(reader->txn, tenant, users->items[i], &name));
        if (name.size > 0) {
            json_separate(response);
            json_append_string(response, name);
        } else if (!allow_erased) {
            return DAMAGED(reader->txn, TABLE_NAMES, key_numbers(&key, tenant, users->items[i]),
                           "is missing");
        }
    }
    return BELFRY_OK;
}

/* Appends `opening`, the names and a bracket. A long list goes to `deferred`, unless that is NULL.
 */
static belfry_status append_users(belfry_reader *reader, uint64_t tenant, const char *opening,
                                  const number_vector *users, struct deferred_users *deferred,
                                  belfry_buffer *answer)
{
    json_separate(answer);
    buffer_append_text(answer, opening);
    if (deferred != nullptr && users->count > MAX_IMMEDIATE_USERS) {
        VECTOR_RESERVE(&deferred->users, users->count);
        memcpy(deferred->users.items, users->items, users->count * sizeof *users->items);
        deferred->users.count = users->count;
        deferred->offset = answer->size;
        deferred->tenant = tenant;
        deferred->index_id = reader->index->id;
    } else {
        TRY(append_names(reader, tenant, users, false, answer));
    }
    buffer_append_byte(answer, ']');
    return BELFRY_OK;
}

static void append_rule_json(struct slice rule, belfry_buffer *response)
{
    json_separate(response);
    buffer_append_text(response, rule.size > 0 ? "\"match\":" : "\"everyone\":true");
    if (rule.size > 0) {
        rule_append_json(response, rule);
    }
}

/* Appends the header's rule from the store, where rules are keyed by their hash and not by number.
 */
static belfry_status append_stored_rule(belfry_reader *reader, const struct header *header,
                                        belfry_buffer *response)
{
    struct key key;
    struct record record;
    TRY(txn_seek(reader->txn, TABLE_RULES, key_number(&key, header->tenant), &record));
    while (record_under(&record, header->tenant)) {
        struct slice rule;
        uint64_t number = 0;
        TRY(reader_spend(reader, STEPS_PER_RECORD));
        TRY(rule_decode(reader->txn, &record, &number, &rule));
        if (number == header->rule) {
            append_rule_json(rule, response);
            return BELFRY_OK;
        }
        TRY(txn_next(reader->txn, &record));
    }
    return DAMAGED(reader->txn, TABLE_HEADERS, key_number(&key, header->id), "has no stored rule");
}

/* The index lacks the rule only if it is at another version than the reader's transaction. */
static belfry_status append_rule(belfry_reader *reader, const struct header *header,
                                 belfry_buffer *response)
{
    reader_lock(reader);
    const struct rule *rule = index_rule(reader->index, header->rule);
    if (rule != NULL) {
        append_rule_json(rule->bytes, response);
    }
    reader_unlock(reader);
    return rule != NULL ? BELFRY_OK : append_stored_rule(reader, header, response);
}

/* The list for `to.users`. It borrows from the audience. */
static number_vector listed_users(struct audience *audience, bool thaw,
                                  const struct portion *portion)
{
    if (portion == NULL || portion->count == 1) {
        return thaw ? audience->recipients : audience->users;
    }
    numbers_sort(&audience->recipients); /* or one who is named twice could be in two portions */
    uint64_t total = audience->recipients.count;
    uint64_t first = total * portion->index / portion->count;
    uint64_t end = total * (portion->index + 1) / portion->count;
    return (number_vector){.items = audience->recipients.items + first,
                           .count = (uint32_t)(end - first)};
}

belfry_status notification_count_portions(belfry_reader *reader, const struct header *header,
                                          const struct record *record, uint32_t *count)
{
    g_auto(belfry_buffer) text = {0};
    *count = 1;
    if (record->sealed_tail.size <= PORTION_USERS) {
        return BELFRY_OK;
    }
    TRY(audience_load(reader->txn, record, header, &reader->audience));
    number_vector users = listed_users(&reader->audience, (header->form & FORM_FREEZE) != 0, NULL);
    if (users.count <= LIMIT_AUDIENCE_USERS) {
        buffer_append_byte(&text, '{');
        TRY(append_users(reader, header->tenant, "[", &users, nullptr, &text));
    }
    if (users.count > LIMIT_AUDIENCE_USERS || text.size > PORTION_BYTES) {
        *count = (uint32_t)((users.count + PORTION_USERS - 1) / PORTION_USERS);
    }
    return BELFRY_OK;
}

belfry_status notification_append_to(belfry_reader *reader, const struct header *header,
                                     const struct record *record, const struct portion *portion,
                                     struct deferred_users *deferred, belfry_buffer *answer)
{
    struct audience *audience = &reader->audience;
    bool frozen = (header->form & FORM_FREEZE) != 0;
    bool thaw = frozen && portion != NULL;
    TRY(reader_spend(reader, record->sealed_tail.size));
    TRY(audience_load(reader->txn, record, header, audience));
    buffer_append_text(answer, ",\"to\":{");
    if (thaw || (header->form & FORM_USERS) != 0) {
        number_vector users = listed_users(audience, thaw, portion);
        TRY(append_users(reader, header->tenant, "\"users\":[", &users, deferred, answer));
    }
    if (!thaw && header->rule != 0) {
        TRY(append_rule(reader, header, answer));
    }
    if (!thaw && (header->form & FORM_EXCEPT) != 0) {
        TRY(append_users(reader, header->tenant, "\"except\":[", &audience->except, nullptr,
                         answer));
    }
    buffer_append_text(answer, frozen && !thaw ? ",\"freeze\":true}" : "}");
    return BELFRY_OK;
}

belfry_status notification_append_json(belfry_reader *reader, const struct header *header,
                                       const struct record *record, struct deferred_users *deferred,
                                       belfry_buffer *response)
{
    struct payload payload;
    TRY(payload_load(reader->txn, header->id, &payload));
    for (enum piece piece = 0; piece < PIECE_COUNT; piece++) {
        buffer_append(response, payload.pieces[piece]);
    }
    TRY(notification_append_to(reader, header, record, NULL, deferred, response));
    if (payload.key.size > 0) {
        buffer_append_text(response, ",\"key\":");
        json_append_string(response, payload.key);
    }
    buffer_append_byte(response, '}');
    return BELFRY_OK;
}

struct completion {
    struct slice json;
    const struct deferred_users *deferred;
};

static belfry_status append_completed(belfry_reader *reader, void *context, belfry_buffer *response)
{
    const struct completion *completion = context;
    const struct deferred_users *deferred = completion->deferred;
    struct decoder json = {.rest = completion->json};
    if (deferred->index_id != reader->index->id) {
        return FAIL(reader->error, BELFRY_UNAVAILABLE, "this node has rebuilt its store");
    }
    TRY(reader_open(reader));
    buffer_append(response, take_exactly(&json, deferred->offset));
    TRY(append_names(reader, deferred->tenant, &deferred->users, true, response));
    buffer_append(response, json.rest);
    return BELFRY_OK;
}

belfry_status notification_complete_json(belfry_reader *reader, struct slice json,
                                         const struct deferred_users *deferred,
                                         belfry_buffer *response, belfry_error *error)
{
    if (deferred->users.count == 0) {
        buffer_append(response, json);
        return BELFRY_OK;
    }
    return reader_run(reader, append_completed,
                      &(struct completion){.json = json, .deferred = deferred}, response, error);
}

struct request {
    struct slice tenant;
    uint64_t id; /* for a list, the id to go on after */
    struct slice key;
    uint64_t limit;
    const name_vector *keys;
};

static belfry_status read_one(belfry_reader *reader, void *context, belfry_buffer *answer)
{
    const struct request *request = context;
    uint64_t tenant = 0;
    struct header header;
    struct record record;
    TRY(reader_open_tenant(reader, request->tenant, &tenant));
    TRY(notification_find(reader->txn, tenant, request->id, request->key, &header, &record));
    reader_lock(reader);
    belfry_status status = notification_check_not_overdue(reader, header.id, request->key);
    reader_unlock(reader);
    TRY(status);
    return notification_append_json(reader, &header, &record, nullptr, answer);
}

belfry_status belfry_read_notification(belfry_reader *reader, const char *tenant, uint64_t id,
                                       const char *key, belfry_buffer *answer, belfry_error *error)
{
    TRY(tenant_check(tenant, error));
    TRY(key != NULL ? name_check(slice_of(key), "key", error) : BELFRY_OK);
    struct request request = {.tenant = slice_of(tenant), .id = id, .key = slice_of(key)};
    return reader_run(reader, read_one, &request, answer, error);
}

/* Puts in `reader->pairs` one more id than the page takes, if there is one. Returns the total. */
static uint64_t copy_ids(belfry_reader *reader, const struct request *request)
{
    static const struct buckets none;
    reader_lock(reader);
    const struct tenant *tenant = index_tenant(reader->index, request->tenant);
    const struct buckets *ids = tenant != NULL ? &tenant->ids : &none;
    uint64_t total = overdue_count_remaining(reader, tenant);
    reader->pairs.count = 0;
    for (struct place at = buckets_advance(ids, (struct place){0}, MIN(request->id, ID_END) + 1);
         !buckets_at_end(ids, at) && reader->pairs.count <= request->limit;
         buckets_next(ids, &at)) {
        if (!reader_hides_overdue(reader, buckets_at(ids, at).id)) {
            VECTOR_PUSH(&reader->pairs, buckets_at(ids, at));
        }
    }
    reader_unlock(reader);
    return total;
}

static belfry_status read_list(belfry_reader *reader, void *context, belfry_buffer *answer)
{
    const struct request *request = context;
    const pair_vector *ids = &reader->pairs;
    uint64_t total = copy_ids(reader, request);
    uint64_t tenant = 0;
    uint32_t taken = 0;
    size_t start = answer->size;
    TRY(reader_open_tenant(reader, request->tenant, &tenant));
    buffer_append_text(answer, "{\"notifications\":[");
    for (; taken < MIN(ids->count, request->limit) && answer->size - start < LIMIT_LIST_BYTES;
         taken++) {
        struct header header;
        struct record record;
        TRY(header_load(reader->txn, tenant, ids->items[taken].id, &header, &record));
        if (header.id != 0) {
            json_separate(answer);
            TRY(notification_append_json(reader, &header, &record, nullptr, answer));
        }
    }
    buffer_printf(answer, "],\"total\":%" PRIu64 ",\"next\":", total);
    if (taken < ids->count) {
        buffer_printf(answer, "%" PRIu64 "}", ids->items[taken - 1].id);
    } else {
        buffer_append_text(answer, "null}");
    }
    return BELFRY_OK;
}

belfry_status belfry_list_notifications(belfry_reader *reader, const char *tenant, uint64_t after,
                                        uint64_t limit, belfry_buffer *answer, belfry_error *error)
{
    TRY(tenant_check(tenant, error));
    TRY(limit_choose(&limit, DEFAULT_PAGE_ITEMS, LIMIT_PAGE_ITEMS, error));
    struct request request = {slice_of(tenant), after, .limit = limit};
    return reader_run(reader, read_list, &request, answer, error);
}

static belfry_status read_keys(belfry_reader *reader, void *context, belfry_buffer *answer)
{
    const struct request *request = context;
    uint64_t tenant = 0;
    TRY(reader_spend(reader, (uint64_t)request->keys->count * STEPS_PER_RECORD));
    TRY(reader_open_tenant(reader, request->tenant, &tenant));
    buffer_append_text(answer, "{\"ids\":[");
    for (uint32_t i = 0; i < request->keys->count; i++) {
        struct known_key known;
        TRY(known_key_load(reader->txn, tenant, request->keys->items[i], &known));
        json_separate(answer);
        if (known.id != 0) {
            buffer_append_number(answer, known.id);
        } else {
            buffer_append_text(answer, "null");
        }
    }
    buffer_append_text(answer, "]}");
    return BELFRY_OK;
}

/* Leaves the keys in `parse->names`. */
static belfry_status parse_keys(struct parse *parse, const char *body, size_t body_size)
{
    const struct json *root = NULL;
    const struct json *keys = NULL;
    TRY(parse_body(parse, body, body_size, &root));
    TRY(fields_take(parse, root, (const char *const[]){"keys", NULL}, &keys));
    TRY(field_expect(parse, keys, "keys", JSON_ARRAY));
    return field_name_list(parse, keys, "keys", LIMIT_BATCH, &parse->scratch);
}

belfry_status belfry_resolve_keys(belfry_reader *reader, const char *tenant, const char *body,
                                  size_t body_size, belfry_buffer *answer, belfry_error *error)
{
    struct parse parse = {.error = error};
    struct request request = {slice_of(tenant), .keys = &parse.names};
    TRY(tenant_check(tenant, error));
    belfry_status status = parse_keys(&parse, body, body_size);
    if (status == BELFRY_OK) {
        status = reader_run(reader, read_keys, &request, answer, error);
    }
    parse_free(&parse);
    return status;
}
