/* What a logged change does to sources, the same at start-up and afterwards. */
#include "index/members.h"

/* Replay work, in marks of one id, from which a fold pays; larger flags wait for more. */
#define FOLD_WORK 256
#define FOLDED_BYTES_PER_WORK 16
#define RELISTING_WORK 64 /* a change that is replayed by listing notifications */

struct parcel {
    struct index *index;
    const struct change *change;
    unsigned delivery;
    struct tagset *tags;
};

static bool adds(const struct parcel *parcel)
{
    return (parcel->delivery & DELIVER_ENTRY) != 0 && parcel->change->kind == CHANGE_ADD;
}

static bool removes(const struct parcel *parcel)
{
    return (parcel->delivery & DELIVER_ENTRY) != 0 && parcel->change->kind == CHANGE_REMOVE;
}

static void deliver_to(const struct parcel *parcel, struct source *source,
                       const struct rule *condition)
{
    const struct change *change = parcel->change;
    struct pair entry = {change->header.time_ms, change->header.id};
    if (adds(parcel)) {
        source_insert(&parcel->index->pool, source, condition, parcel->tags, entry);
    } else if (removes(parcel)) {
        source_remove(&parcel->index->pool, source, condition, parcel->tags, entry);
    }
    if ((parcel->delivery & DELIVER_FEED) != 0) {
        source_feed(&parcel->index->pool, source, change->number,
                    change->kind == CHANGE_REMOVE ? FEED_REMOVAL : FEED_CONTENT);
    }
}

static void exclude(const struct parcel *parcel, struct tenant *tenant, uint64_t user,
                    int64_t under)
{
    struct pair exclusion = {under, parcel->change->header.id};
    if (adds(parcel) || removes(parcel)) {
        person_set_exclusion(parcel->index, person_ensure(parcel->index, tenant, user), exclusion,
                             adds(parcel));
    }
}

/*
 * A rule's change names those whom it leaves out by number. They keep their accounts, and so
 * their numbers, for as long as the log holds it.
 */
static void keep_excepted(const struct parcel *parcel, struct tenant *tenant,
                          const number_vector *except)
{
    for (uint32_t i = 0; (parcel->delivery & DELIVER_FEED) != 0 && i < except->count; i++) {
        person_ensure(parcel->index, tenant, except->items[i])->source.last_change =
            parcel->change->number;
    }
}

static void deliver_to_list(const struct parcel *parcel, struct tenant *tenant,
                            const struct audience *audience, struct breather breather)
{
    const struct header *header = &parcel->change->header;
    const struct rule *condition = index_rule(parcel->index, header_condition(header));
    for (uint32_t i = 0; (header->form & FORM_FREEZE) != 0 && i < audience->users.count; i++) {
        exclude(parcel, tenant, audience->users.items[i], MENTIONED_IN_FROZEN);
        take_breath(breather, 1);
    }
    for (uint32_t i = 0; i < audience->recipients.count; i++) {
        struct person *person = person_ensure(parcel->index, tenant, audience->recipients.items[i]);
        deliver_to(parcel, &person->source, condition);
        take_breath(breather, 1);
    }
}

/* The tenant lists a notification for as long as any source does. */
void index_deliver(struct index *index, const struct change *change,
                   const struct audience *audience, unsigned delivery, struct breather breather)
{
    const struct header *header = &change->header;
    struct tenant *tenant = id_map_get(&index->tenants, header->tenant);
    struct rule *rule = id_map_get(&index->rules, header->rule);
    struct parcel parcel = {index, change, delivery};
    bool direct = header_is_direct(header);
    if (adds(&parcel) || removes(&parcel)) {
        parcel.tags = tagset_intern(&index->pool, header->tags);
    }
    if (adds(&parcel)) {
        buckets_insert(&tenant->ids, BY_ID, (struct pair){.id = header->id});
        index->notifications++;
    }
    for (uint32_t i = 0; i < audience->except.count; i++) {
        exclude(&parcel, tenant, audience->except.items[i],
                direct ? EXCLUDED_FROM_LIST : (int64_t)header->rule);
    }
    if (direct) {
        deliver_to_list(&parcel, tenant, audience, breather);
    }
    if (rule != NULL) {
        rule->notifications += (uint64_t)(adds(&parcel) - removes(&parcel));
        rule->last_mention = MAX(rule->last_mention, change->number);
        if (!direct) {
            deliver_to(&parcel, &rule->source, NULL);
            keep_excepted(&parcel, tenant, &audience->except);
        }
    }
    if (removes(&parcel)) {
        buckets_remove(&tenant->ids, BY_ID, (struct pair){.id = header->id});
        index->notifications--;
        index->removals++;
    }
    if (parcel.tags != NULL) {
        tagset_release(&index->pool, parcel.tags);
    }
}

static void remember_own(struct index *index, struct tenant *tenant, const struct change *change)
{
    struct person *person = person_ensure(index, tenant, change->subject);
    bool relists = change->kind == CHANGE_PROFILE || change->mark.tags.size > 0;
    uint32_t enough = FOLD_WORK + person->folded_bytes / FOLDED_BYTES_PER_WORK;
    source_feed(&index->pool, &person->source, change->number, FEED_OWN);
    person->last_act = change->number;
    person->bulk_bytes += change_bulk_bytes(change);
    if (person->unfolded < enough) {
        person->unfolded += (relists ? RELISTING_WORK : 1) + (uint32_t)change->mark.ids.size / 8;
        if (person->unfolded >= enough) {
            VECTOR_PUSH(&index->to_fold, (struct pair){(int64_t)tenant->number, person->user});
        }
    }
}

void index_remember(struct index *index, const struct change *change)
{
    if (change->kind == CHANGE_MARK || change->kind == CHANGE_PROFILE) {
        struct tenant *tenant = id_map_get(&index->tenants, change->tenant);
        if (tenant != NULL) {
            remember_own(index, tenant, change);
        }
        return;
    }
    struct erasure erasure = {change->amount, change->number};
    g_hash_table_add(index->erasures, g_memdup2(&erasure, sizeof erasure));
    struct person *person = id_map_get(&index->persons, change->subject);
    if (person != NULL) {
        source_clear_feed(&index->pool, &person->source);
        person->unfolded = person->folded_bytes = 0;
    }
}
