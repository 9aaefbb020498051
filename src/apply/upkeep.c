#include "apply/upkeep.h"

#include "apply/actions.h"
#include "inbox/pairs.h"
#include "query/replica.h"

/* One trim stops at the change that takes it past this many users. */
#define TRIMMED_USERS 65536

static bool out_of_time(const struct upkeep *upkeep)
{
    return g_get_monotonic_time() >= upkeep->until_us;
}

/* A user whose account exists, with their name copied out of the store. */
struct subject {
    const struct tenant *tenant;
    uint64_t user;
    struct slice name;
    char bytes[LIMIT_NAME_BYTES];
};

/* The name is left empty if the user or the tenant is gone. */
static belfry_status find_subject(struct writer *writer, struct pair numbers,
                                  struct subject *subject)
{
    struct slice name = {0};
    subject->tenant = id_map_get(&writer->index->tenants, (uint64_t)numbers.value);
    subject->user = numbers.id;
    if (subject->tenant != NULL) {
        TRY(name_load(&writer->txn, subject->tenant->number, subject->user, &name));
    }
    slice_copy(subject->bytes, name);
    subject->name = (struct slice){subject->bytes, name.size};
    return BELFRY_OK;
}

/*
 * Leaves the user's record of flags, as of now, in `writer->text`. A user who keeps marking is in
 * the cache, where readers have replayed their marks. No write could pass a second replay here.
 */
static belfry_status work_out_flags(const struct upkeep *upkeep, const struct subject *subject)
{
    belfry_reader *reader = writer_get_reader(upkeep->writer);
    struct cache *cache = &reader->replica->cache;
    struct user_key key;
    struct cache_entry *entry =
        cache_take_present(cache, user_key_make(&key, subject->tenant->name, subject->name));
    struct inbox uncached = {0};
    struct inbox *inbox = entry != NULL ? &entry->inbox : &uncached;
    upkeep->writer->text.size = 0;
    belfry_status status = inbox_refresh(reader, inbox, subject->tenant->name, subject->name);
    if (status == BELFRY_OK) {
        status = inbox_fold(reader, inbox, &upkeep->writer->text);
    }
    if (entry != NULL) {
        cache_give_back(cache, entry);
    }
    inbox_free(&uncached);
    reader_tidy(reader, false);
    return status;
}

static belfry_status fold(const struct upkeep *upkeep, struct pair numbers)
{
    struct writer *writer = upkeep->writer;
    struct key key;
    struct subject subject;
    struct folded before;
    struct folded after;
    TRY(find_subject(writer, numbers, &subject));
    if (subject.name.size == 0) {
        return BELFRY_OK;
    }
    TRY(work_out_flags(upkeep, &subject));
    struct record record = {.head = buffer_slice(&writer->text)};
    TRY(folded_decode(&writer->txn, &record, &after));
    TRY(folded_load(&writer->txn, subject.tenant->number, subject.user, &before));
    writer_note(writer, (struct change){CHANGE_FOLDED, .subject = subject.user,
                                        .amount = record.head.size});
    if (slice_equal(before.shown, after.shown) && slice_equal(before.parked, after.parked) &&
        !person_acted(index_person(writer->index, subject.user),
                      MAX(before.through, writer->index->floor), UINT64_MAX)) {
        return BELFRY_OK;
    }
    return txn_put(&writer->txn, TABLE_FLAGS,
                   key_numbers(&key, subject.tenant->number, subject.user), record.head, SLICE(""));
}

/* Whether a user has changes up to `through` that are not yet folded. */
static belfry_status is_behind(struct writer *writer, struct pair numbers, uint64_t through,
                               bool *behind)
{
    const struct person *person = index_person(writer->index, numbers.id);
    struct folded folded;
    *behind = person_acted(person, writer->index->floor, through);
    if (*behind) {
        TRY(folded_load(&writer->txn, (uint64_t)numbers.value, numbers.id, &folded));
        *behind = person_acted(person, MAX(folded.through, writer->index->floor), through);
    }
    return BELFRY_OK;
}

/* Deletes a record of no flags, and then an account that says nothing, once the log allows. */
static belfry_status release(struct writer *writer, struct pair numbers)
{
    struct key key;
    struct subject subject;
    struct folded folded;
    struct account account;
    const struct person *person = index_person(writer->index, numbers.id);
    uint64_t tenant = (uint64_t)numbers.value;
    if (person_acted(person, writer->ledger.floor, UINT64_MAX)) {
        return BELFRY_OK;
    }
    TRY(folded_load(&writer->txn, tenant, numbers.id, &folded));
    if (folded.shown.size + folded.parked.size > 0) {
        return BELFRY_OK;
    }
    if (folded.through > 0) {
        TRY(txn_delete(&writer->txn, TABLE_FLAGS, key_numbers(&key, tenant, numbers.id)));
    }
    if (!person_is_idle(person, writer->ledger.floor)) {
        return BELFRY_OK;
    }
    TRY(find_subject(writer, numbers, &subject));
    TRY(account_load(&writer->txn, tenant, subject.name, &account));
    return account.user == numbers.id && account.reset_at <= writer->ledger.floor &&
                   profile_equal(&account.profile, &PROFILE_BLANK)
               ? account_delete(writer, tenant, numbers.id, subject.name)
               : BELFRY_OK;
}

belfry_status upkeep_fold_queued(const struct upkeep *upkeep, pair_vector *queue)
{
    while (queue->count > 0 && !out_of_time(upkeep)) {
        TRY(fold(upkeep, queue->items[--queue->count]));
    }
    return BELFRY_OK;
}

belfry_status upkeep_sweep(const struct upkeep *upkeep, struct pair *next)
{
    do {
        struct key key;
        struct record record;
        TRY(txn_seek(&upkeep->writer->txn, TABLE_FLAGS,
                     key_numbers(&key, (uint64_t)next->value, next->id), &record));
        if (!record.found) {
            *next = (struct pair){0};
            break;
        }
        struct pair numbers = {(int64_t)record_number(&record), record_second_number(&record)};
        *next = (struct pair){numbers.value, numbers.id + 1};
        TRY(fold(upkeep, numbers));
        TRY(release(upkeep->writer, numbers));
    } while (!out_of_time(upkeep));
    return BELFRY_OK;
}

/* ---- Trimming ---- */

/* What the changes to be dropped refer to. */
struct trim {
    uint64_t floor;
    number_vector changes;
    pair_vector users; /* tenant and user numbers */
    pair_vector bulk;  /* sizes, and the users whose share they leave */
    number_vector rules;
    number_vector erasures;
};

static void add_users(struct trim *trim, uint64_t tenant, const number_vector *users)
{
    for (uint32_t i = 0; i < users->count; i++) {
        VECTOR_PUSH(&trim->users, (struct pair){(int64_t)tenant, users->items[i]});
    }
}

static belfry_status survey_change(struct writer *writer, const struct record *record,
                                   struct trim *trim)
{
    struct change change;
    TRY(change_decode(&writer->txn, record, &change));
    VECTOR_PUSH(&trim->changes, change.number);
    if (change_has_header(&change)) {
        TRY(audience_load(&writer->txn, record, &change.header, &writer->audience));
        add_users(trim, change.tenant, &writer->audience.users);
        add_users(trim, change.tenant, &writer->audience.except);
        add_users(trim, change.tenant, &writer->audience.frozen);
        if (change.header.rule != 0) {
            VECTOR_PUSH(&trim->rules, change.header.rule);
        }
    } else if (change.subject != 0) {
        VECTOR_PUSH(&trim->users, (struct pair){(int64_t)change.tenant, change.subject});
    }
    if (change_bulk_bytes(&change) > 0) {
        VECTOR_PUSH(&trim->bulk,
                    (struct pair){(int64_t)change_bulk_bytes(&change), change.subject});
    }
    if (change.kind == CHANGE_ERASE_USER || change.kind == CHANGE_ERASE_TENANT) {
        VECTOR_PUSH(&trim->erasures, change.amount);
    }
    return BELFRY_OK;
}

static belfry_status survey(struct writer *writer, struct trim *trim)
{
    struct record record;
    TRY(txn_seek(&writer->txn, TABLE_LOG, SLICE(""), &record));
    while (record.found && record_number(&record) <= trim->floor) {
        TRY(survey_change(writer, &record, trim));
        if (trim->users.count > TRIMMED_USERS) {
            trim->floor = record_number(&record);
        }
        TRY(txn_next(&writer->txn, &record));
    }
    pairs_sort(&trim->users);
    numbers_sort(&trim->rules);
    return BELFRY_OK;
}

static bool is_repeat(const pair_vector *users, uint32_t index)
{
    return index > 0 && users->items[index].id == users->items[index - 1].id;
}

static belfry_status trim_rule(struct writer *writer, const struct rule *rule)
{
    struct key key;
    bool unused = rule->notifications == 0 && rule->last_mention <= writer->ledger.floor;
    writer_note(writer,
                (struct change){CHANGE_TRIM_RULE, .subject = rule->number, .amount = unused});
    return unused ? txn_delete(&writer->txn, TABLE_RULES, rule_key(&key, rule->tenant, rule->bytes))
                  : BELFRY_OK;
}

/* Most users who are named go on being named and have not acted, which leaves nothing to do. */
static belfry_status trim_user(struct writer *writer, struct pair numbers)
{
    const struct person *person = index_person(writer->index, numbers.id);
    bool idle = person_is_idle(person, writer->ledger.floor);
    if (idle || source_needs_trim(&person->source, writer->ledger.floor)) {
        writer_note(writer, (struct change){CHANGE_TRIM_USER, .subject = numbers.id});
    }
    return idle || person->last_act > writer->index->floor ? release(writer, numbers) : BELFRY_OK;
}

static belfry_status drop_changes(struct writer *writer, const struct trim *trim)
{
    struct key key;
    const pair_vector *epochs = &writer->index->epochs;
    writer->ledger.floor = trim->floor;
    writer_note(writer, (struct change){CHANGE_FLOOR, .subject = trim->floor});
    for (uint32_t i = 0; i < trim->changes.count; i++) {
        TRY(txn_delete(&writer->txn, TABLE_LOG, key_number(&key, trim->changes.items[i])));
    }
    for (uint32_t i = 1; i < epochs->count && epochs->items[i].id <= trim->floor; i++) {
        TRY(txn_delete(&writer->txn, TABLE_EPOCHS, key_number(&key, epochs->items[i - 1].id)));
    }
    for (uint32_t i = 0; i < trim->users.count; i++) {
        TRY(is_repeat(&trim->users, i) ? BELFRY_OK : trim_user(writer, trim->users.items[i]));
    }
    for (uint32_t i = 0; i < trim->bulk.count; i++) {
        writer_note(writer, (struct change){CHANGE_TRIM_USER, .subject = trim->bulk.items[i].id,
                                            .amount = (uint64_t)trim->bulk.items[i].value});
    }
    for (uint32_t i = 0; i < trim->rules.count; i++) {
        const struct rule *rule = index_rule(writer->index, trim->rules.items[i]);
        TRY(rule != NULL ? trim_rule(writer, rule) : BELFRY_OK);
    }
    for (uint32_t i = 0; i < trim->erasures.count; i++) {
        writer_note(writer,
                    (struct change){CHANGE_TRIM_ERASURE, .amount = trim->erasures.items[i]});
    }
    return BELFRY_OK;
}

/* If time runs out, the folds done so far are kept, and the next trim passes over them. */
static belfry_status trim_log(const struct upkeep *upkeep, struct trim *trim)
{
    TRY(survey(upkeep->writer, trim));
    for (uint32_t i = 0; i < trim->users.count; i++) {
        bool behind = false;
        if (!is_repeat(&trim->users, i)) {
            TRY(is_behind(upkeep->writer, trim->users.items[i], trim->floor, &behind));
        }
        if (behind) {
            TRY(fold(upkeep, trim->users.items[i]));
            if (out_of_time(upkeep)) {
                return BELFRY_OK;
            }
        }
    }
    return drop_changes(upkeep->writer, trim);
}

belfry_status upkeep_trim(const struct upkeep *upkeep, uint64_t floor)
{
    struct trim trim = {floor};
    belfry_status status = trim_log(upkeep, &trim);
    VECTOR_FREE(&trim.changes);
    VECTOR_FREE(&trim.users);
    VECTOR_FREE(&trim.bulk);
    VECTOR_FREE(&trim.rules);
    VECTOR_FREE(&trim.erasures);
    return status;
}
