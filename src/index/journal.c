/* Keeping the index in step with the store, without keeping readers waiting. */
#include "base/deadline.h"
#include "index/members.h"

/* Units of work after which readers are let in. A command gets more, to be seen all at once. */
#define WORK_PER_TURN 4096
#define WORK_PER_COMMAND 32768

#define LOCK_TRY_MS 2
#define LOCK_TRIES 250

struct applier {
    struct index *index;
    struct index_listener listener;
    struct audience audience;
    size_t work;
    bool too_large; /* the command under way, to be seen all at once */
};

/*
 * A waiting writer shuts out new readers. So behind a slow reader it keeps stepping back, and
 * insists only when slow readers never leave a gap.
 */
void index_lock_for_writing(struct index *index)
{
    for (int i = 0; i < LOCK_TRIES; i++) {
        struct timespec deadline = deadline_after(CLOCK_REALTIME, LOCK_TRY_MS);
        if (pthread_rwlock_timedwrlock(&index->lock, &deadline) == 0) {
            return;
        }
        g_usleep((gulong)LOCK_TRY_MS * 1000);
    }
    pthread_rwlock_wrlock(&index->lock);
}

static void let_readers_in(struct applier *applier)
{
    if (applier->work >= WORK_PER_TURN) {
        pthread_rwlock_unlock(&applier->index->lock);
        index_lock_for_writing(applier->index);
        applier->work = 0;
    }
}

static void breathe(void *context, size_t work)
{
    struct applier *applier = context;
    applier->work += work;
    applier->too_large |= applier->work >= WORK_PER_COMMAND;
    if (applier->too_large) {
        let_readers_in(applier);
    }
}

static void apply_notification(struct applier *applier, const struct change *change)
{
    struct index *index = applier->index;
    ASSERT(audience_decode(change->audience, &change->header, &applier->audience));
    index->edition += change->kind == CHANGE_UPDATE;
    index->head.change = change->number - 1;
    index->pending = (struct position){change->number, MAX(index->head.latest, change->header.id)};
    applier->work += applier->audience.except.count;
    applier->too_large |= applier->audience.recipients.count >= WORK_PER_COMMAND;
    index_deliver(index, change, &applier->audience, DELIVER_ENTRY | DELIVER_FEED,
                  (struct breather){breathe, applier});
    index->head = index->pending;
}

static void erase_person(struct index *index, uint64_t user)
{
    struct person *person = id_map_get(&index->persons, user);
    if (person == NULL) {
        return;
    }
    source_clear(&index->pool, &person->source);
    struct buckets *exclusions = &person->exclusions;
    while (exclusions->size > 0 &&
           buckets_at(exclusions, (struct place){0}).value == MENTIONED_IN_FROZEN) {
        person_set_exclusion(index, person, buckets_at(exclusions, (struct place){0}), false);
    }
    if (exclusions->size == 0) {
        person_drop(index, person);
    }
}

static void erase_tenant(struct applier *applier, uint64_t number)
{
    struct tenant *tenant = id_map_get(&applier->index->tenants, number);
    if (tenant != NULL) {
        tenant_unlink(applier->index, tenant);
        tenant_free(applier->index, tenant, (struct breather){breathe, applier});
    }
}

static void begin_epoch(struct index *index, uint64_t first, uint64_t stamp)
{
    pair_vector *epochs = &index->epochs;
    if (epochs->count > 0 && epochs->items[epochs->count - 1].id == first) {
        epochs->count--;
    }
    VECTOR_PUSH(epochs, (struct pair){(int64_t)stamp, first});
}

static void raise_floor(struct index *index, uint64_t floor)
{
    index->floor = floor;
    while (index->epochs.count > 1 && index->epochs.items[1].id <= floor) {
        VECTOR_REMOVE(&index->epochs, 0, 1);
    }
}

static void trim_person(struct index *index, uint64_t user, uint64_t bulk_bytes)
{
    struct person *person = id_map_get(&index->persons, user);
    if (person == NULL) {
        return;
    }
    if (person_is_idle(person, index->floor)) {
        person_drop(index, person);
    } else {
        person->bulk_bytes -= MIN(person->bulk_bytes, bulk_bytes);
        source_trim(&index->pool, &person->source, index->floor);
    }
}

static void trim_rule(struct index *index, uint64_t number, bool deleted)
{
    struct rule *rule = id_map_get(&index->rules, number);
    if (deleted) {
        ((struct tenant *)id_map_get(&index->tenants, rule->tenant))->rules_dropped++;
        rule_drop(index, rule);
    } else {
        source_trim(&index->pool, &rule->source, index->floor);
    }
}

static void trim_erasure(struct index *index, uint64_t hash)
{
    const struct erasure *erasure = g_hash_table_lookup(index->erasures, &hash);
    if (erasure != NULL && erasure->change <= index->floor) {
        g_hash_table_remove(index->erasures, &hash);
    }
}

static void note_fold(struct index *index, uint64_t user, uint64_t bytes)
{
    struct person *person = id_map_get(&index->persons, user);
    if (person != NULL) {
        person->unfolded = 0;
        person->folded_bytes = (uint32_t)bytes;
    }
}

static void apply_unlogged(struct applier *applier, const struct change *change)
{
    struct index *index = applier->index;
    switch (change->kind) {
    case CHANGE_NEW_TENANT:
        tenant_add(index, change->tenant, change->text);
        break;
    case CHANGE_NEW_RULE:
        rule_add(index, id_map_get(&index->tenants, change->tenant), change->subject, change->text);
        break;
    case CHANGE_NEW_EPOCH:
        begin_epoch(index, change->subject, change->amount);
        break;
    case CHANGE_TOUCH:
        applier->listener.touch(applier->listener.context, change->text);
        break;
    case CHANGE_COMMAND_END:
        index->head = (struct position){change->subject, change->amount};
        applier->too_large = false;
        let_readers_in(applier);
        break;
    case CHANGE_FOLDED:
        note_fold(index, change->subject, change->amount);
        break;
    case CHANGE_FLOOR:
        raise_floor(index, change->subject);
        break;
    case CHANGE_TRIM_USER:
        trim_person(index, change->subject, change->amount);
        break;
    case CHANGE_TRIM_RULE:
        trim_rule(index, change->subject, change->amount != 0);
        break;
    default:
        ASSERT(change->kind == CHANGE_TRIM_ERASURE);
        trim_erasure(index, change->amount);
    }
}

static void apply_change(struct applier *applier, const struct change *change)
{
    if (change_has_header(change)) {
        apply_notification(applier, change);
    } else if (change->kind > CHANGE_LAST_LOGGED) {
        apply_unlogged(applier, change);
    } else {
        index_remember(applier->index, change);
        applier->index->head.change = change->number;
        if (change->kind == CHANGE_ERASE_USER) {
            erase_person(applier->index, change->subject);
        } else if (change->kind == CHANGE_ERASE_TENANT) {
            erase_tenant(applier, change->tenant);
        }
    }
}

void index_apply(struct index *index, struct slice journal, uint64_t version,
                 struct index_listener listener)
{
    struct applier applier = {index, listener};
    struct decoder in = {journal};
    index_lock_for_writing(index);
    for (struct change change; journal_next(&in, &change);) {
        breathe(&applier, 1);
        apply_change(&applier, &change);
    }
    index->version = version;
    pthread_rwlock_unlock(&index->lock);
    audience_free(&applier.audience);
}
