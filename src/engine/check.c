/* belfry_check: every checksum, every reference between records, and every stored count. */
#include "base/json.h"
#include "engine/engine.h"
#include "inbox/rule.h"

#include <inttypes.h>

struct checker {
    struct txn txn;
    struct ledger ledger;
    belfry_line_sink sink;
    void *context;
    uint64_t faults;
    bool stopped;

    uint64_t counts[TABLE_COUNT];
    GHashTable *tags; /* of struct tag_count, recounted from the headers */
    struct audience audience;
    struct json_document document;
    belfry_buffer text;
};

struct tag_count {
    struct slice key; /* in TABLE_TAGS */
    uint64_t count;
    struct key bytes;
};

static void note(struct checker *checker, belfry_status status)
{
    const char *message = checker->txn.error->message;
    if (status != BELFRY_OK) {
        checker->faults++;
        checker->stopped =
            checker->stopped || !checker->sink(checker->context, message, strlen(message));
    }
}

static belfry_status expect(struct checker *checker, const struct record *record, bool sound,
                            const char *fault)
{
    return sound ? BELFRY_OK : DAMAGED(&checker->txn, record->table, record->key, fault);
}

static belfry_status expect_in(struct checker *checker, const struct record *record,
                               enum table table, struct slice key, const char *fault)
{
    struct record other;
    belfry_status status = txn_find(&checker->txn, table, key, &other);
    /* A damaged record is reported when its own table is checked. */
    return status == BELFRY_DAMAGED ? BELFRY_OK
           : status != BELFRY_OK    ? status
                                    : expect(checker, record, other.found, fault);
}

/* Returns whether this is the tag's first use. */
static bool count_tag(struct checker *checker, uint64_t tenant, struct slice tag)
{
    struct key key;
    struct slice name = key_named(&key, tenant, tag);
    struct tag_count *count = g_hash_table_lookup(checker->tags, &name);
    if (count == NULL) {
        count = g_new0(struct tag_count, 1);
        count->key = key_named(&count->bytes, tenant, tag);
        g_hash_table_add(checker->tags, count);
    }
    return ++count->count == 1;
}

static belfry_status check_names(struct checker *checker, const struct record *record,
                                 uint64_t tenant, const number_vector *users)
{
    struct key key;
    for (uint32_t i = 0; i < users->count; i++) {
        TRY(expect_in(checker, record, TABLE_NAMES, key_numbers(&key, tenant, users->items[i]),
                      "lists a user who has no name"));
    }
    return BELFRY_OK;
}

static belfry_status check_header(struct checker *checker, const struct record *record)
{
    struct key key;
    struct header header;
    TRY(header_decode(&checker->txn, record, &header));
    TRY(expect(checker, record, names_are_set(header.tags), "has malformed tags"));
    for (struct slice tags = header.tags, tag; names_next(&tags, &tag);) {
        if (count_tag(checker, header.tenant, tag)) {
            count_tag(checker, header.tenant, SLICE(""));
        }
    }
    TRY(expect_in(checker, record, TABLE_PAYLOADS, record->key, "has no payload"));
    if (header.expires_ms != TIMESTAMP_NONE) {
        TRY(expect_in(checker, record, TABLE_TIMERS, timer_key(&key, header.expires_ms, header.id),
                      "has no timer for its expiry"));
    }
    TRY(audience_load(&checker->txn, record, &header, &checker->audience));
    TRY(check_names(checker, record, header.tenant, &checker->audience.users));
    TRY(check_names(checker, record, header.tenant, &checker->audience.except));
    return check_names(checker, record, header.tenant, &checker->audience.frozen);
}

static belfry_status check_payload(struct checker *checker, const struct record *record)
{
    struct payload payload;
    struct header header;
    struct record other;
    struct known_key known;
    uint64_t id = 0;
    TRY(payload_decode(&checker->txn, record, &payload));
    checker->text.size = 0;
    buffer_append(&checker->text, record->head);
    buffer_append_byte(&checker->text, '}');
    const struct json *item =
        json_parse(&checker->document, buffer_slice(&checker->text), checker->txn.error);
    TRY(expect(checker, record,
               json_unsigned(json_member(item, "id"), &id) && id == record_number(record),
               "is not its item's JSON"));
    TRY(txn_find(&checker->txn, TABLE_HEADERS, record->key, &other));
    TRY(expect(checker, record, other.found, "has no header"));
    if (payload.key.size == 0) {
        return BELFRY_OK;
    }
    TRY(header_decode(&checker->txn, &other, &header));
    TRY(known_key_load(&checker->txn, header.tenant, payload.key, &known));
    return expect(checker, record, known.id == id, "has a key that does not lead to it");
}

static belfry_status check_account(struct checker *checker, const struct record *record)
{
    struct account account;
    struct slice name;
    TRY(account_decode(&checker->txn, record, &account));
    TRY(name_load(&checker->txn, record_number(record), account.user, &name));
    return expect(checker, record,
                  slice_equal(name, record_name(record)) &&
                      account.user <= checker->ledger.last_user &&
                      account.reset_at <= checker->ledger.head &&
                      names_are_set(account.profile.labels) && names_are_set(account.profile.muted),
                  "contradicts other records");
}

static bool are_runs(struct slice bytes, uint64_t latest)
{
    struct buckets runs = {0};
    bool sound =
        runs_decode(bytes, &runs) && (runs.size == 0 || buckets_last(&runs).id <= latest + 1);
    buckets_free(&runs);
    return sound;
}

static belfry_status check_flags(struct checker *checker, const struct record *record)
{
    struct folded folded;
    TRY(folded_decode(&checker->txn, record, &folded));
    TRY(expect(checker, record,
               folded.through <= checker->ledger.head &&
                   are_runs(folded.shown, checker->ledger.latest) &&
                   are_runs(folded.parked, checker->ledger.latest),
               "has malformed runs"));
    return expect_in(checker, record, TABLE_NAMES, record->key, "belongs to no user");
}

static belfry_status check_key(struct checker *checker, const struct record *record)
{
    struct known_key known;
    TRY(known_key_decode(&checker->txn, record, &known));
    return expect(checker, record, known.id <= checker->ledger.latest, "names an id not given out");
}

static belfry_status check_rule(struct checker *checker, const struct record *record)
{
    struct key key;
    struct slice rule;
    uint64_t number = 0;
    TRY(rule_decode(&checker->txn, record, &number, &rule));
    return expect(checker, record,
                  rule_is_valid(rule) &&
                      slice_equal(record->key, rule_key(&key, record_number(record), rule)),
                  "holds another rule");
}

static belfry_status check_tag(struct checker *checker, const struct record *record)
{
    uint64_t stored = 0;
    const struct tag_count *count = g_hash_table_lookup(checker->tags, &record->key);
    uint64_t counted = count != NULL ? count->count : 0;
    g_hash_table_remove(checker->tags, &record->key);
    TRY(number_decode(&checker->txn, record, &stored));
    return expect(checker, record, stored == counted, "differs from a recount of the tag");
}

static belfry_status check_timer(struct checker *checker, const struct record *record)
{
    struct key key;
    return record->head.size > 0
               ? expect_in(checker, record, TABLE_KEYS, record->head, "is for no key")
               : expect_in(checker, record, TABLE_HEADERS,
                           key_number(&key, record_second_number(record)),
                           "is for no notification");
}

static belfry_status check_change(struct checker *checker, const struct record *record)
{
    struct change change;
    TRY(change_decode(&checker->txn, record, &change));
    return change_has_header(&change)
               ? audience_load(&checker->txn, record, &change.header, &checker->audience)
               : BELFRY_OK;
}

typedef belfry_status (*record_check)(struct checker *checker, const struct record *record);

/* Opening the store has verified its pages, and so that a search finds what a scan does. */
static belfry_status check_table(struct checker *checker, enum table table, record_check check)
{
    struct record record;
    uint64_t *count = &checker->counts[table];
    belfry_buffer *previous = &(belfry_buffer){0};
    belfry_status status = txn_seek(&checker->txn, table, SLICE(""), &record);
    for (; record.found && !checker->stopped; ++*count) {
        if (status == BELFRY_OK) {
            status = expect(checker, &record, slice_compare(buffer_slice(previous), record.key) < 0,
                            "is out of order");
            previous->size = 0;
            buffer_append(previous, record.key);
        }
        note(checker, status == BELFRY_OK && check != NULL ? check(checker, &record) : status);
        status = txn_next(&checker->txn, &record);
    }
    belfry_buffer_free(previous);
    return status;
}

static belfry_status compare_counts(struct checker *checker, const char *what, uint64_t stored,
                                    uint64_t counted)
{
    return stored == counted || checker->stopped
               ? BELFRY_OK
               : FAIL(checker->txn.error, BELFRY_DAMAGED,
                      "%s: %" PRIu64 " expected, %" PRIu64 " found", what, stored, counted);
}

static void check_all(struct checker *checker)
{
    /* Headers come before the tags that they recount. */
    static const struct {
        enum table table;
        record_check check;
    } checks[TABLE_COUNT] = {{TABLE_META},
                             {TABLE_EPOCHS},
                             {TABLE_TENANTS},
                             {TABLE_NAMES},
                             {TABLE_RULES, check_rule},
                             {TABLE_USERS, check_account},
                             {TABLE_FLAGS, check_flags},
                             {TABLE_KEYS, check_key},
                             {TABLE_HEADERS, check_header},
                             {TABLE_PAYLOADS, check_payload},
                             {TABLE_TAGS, check_tag},
                             {TABLE_TIMERS, check_timer},
                             {TABLE_LOG, check_change}};
    const uint64_t *counts = checker->counts;
    note(checker, ledger_load(&checker->txn, &checker->ledger));
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        note(checker, check_table(checker, checks[i].table, checks[i].check));
    }
    note(checker, compare_counts(checker, "notifications", checker->ledger.notifications,
                                 counts[TABLE_HEADERS]));
    note(checker,
         compare_counts(checker, "users' names", counts[TABLE_USERS], counts[TABLE_NAMES]));
    note(checker,
         compare_counts(checker, "tags with no count", 0, g_hash_table_size(checker->tags)));
    if (checker->faults == 0) {
        struct index index;
        index_init(&index);
        note(checker, index_load(&index, &checker->txn));
        index_free(&index);
    }
}

belfry_status belfry_check(const char *directory, belfry_line_sink sink, void *context,
                           belfry_error *error)
{
    struct store *store = NULL;
    belfry_status status = store_open(directory, STORE_READ_ONLY, &store, error);
    if (status == BELFRY_DAMAGED) {
        sink(context, error->message, strlen(error->message));
        return FAIL(error, status, "%s is damaged, and its records could not be checked",
                    directory);
    }
    TRY(status);
    struct checker checker = {
        {store, error}, .sink = sink, .context = context, .tags = slice_table_new(g_free)};
    status = txn_begin_read(&checker.txn);
    if (status == BELFRY_OK) {
        check_all(&checker);
    }
    txn_free(&checker.txn);
    store_close(store);
    g_hash_table_destroy(checker.tags);
    audience_free(&checker.audience);
    json_document_free(&checker.document);
    belfry_buffer_free(&checker.text);
    return checker.faults == 0
               ? status
               : FAIL(error, BELFRY_DAMAGED, "%s is damaged: %" PRIu64 " %s", directory,
                      checker.faults, checker.faults == 1 ? "fault" : "faults");
}
