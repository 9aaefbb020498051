#include "inbox/rule.h"
#include "index/members.h"

/* A label that this many rules need is as bad a choice as any. */
#define CROWDED_RULES 32

#define WORK_PER_DROP 8

void index_init(struct index *index)
{
    *index = (struct index){.id = hash_random(),
                            .edition = hash_random(),
                            .tenant_names = slice_table_new(NULL),
                            .rule_topics = topics_new(),
                            .pool = {.tagsets = slice_table_new(NULL)},
                            .erasures =
                                g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&index->lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
}

void index_free(struct index *index)
{
    GList *tenants = g_hash_table_get_values(index->tenant_names);
    for (GList *node = tenants; node != NULL; node = node->next) {
        tenant_unlink(index, node->data);
        tenant_free(index, node->data, (struct breather){0});
    }
    g_list_free(tenants);
    g_hash_table_destroy(index->tenant_names);
    g_hash_table_destroy(index->rule_topics);
    ASSERT(index->pool.memory_bytes == 0 && index->pool.feed_entry_count == 0);
    g_hash_table_destroy(index->pool.tagsets);
    g_hash_table_destroy(index->erasures);
    id_map_free(&index->tenants);
    id_map_free(&index->rules);
    id_map_free(&index->persons);
    VECTOR_FREE(&index->epochs);
    VECTOR_FREE(&index->to_fold);
    VECTOR_FREE(&index->overdue_ids);
    pthread_rwlock_destroy(&index->lock);
}

uint64_t index_estimate_bytes(const struct index *index)
{
    return index->pool.memory_bytes + index->pool.feed_entry_count * INDEX_FEED_ENTRY_BYTES +
           index->persons.count * INDEX_USER_BYTES + index->notifications * INDEX_ENTRY_BYTES +
           index->tenants.count * (sizeof(struct tenant) + LIMIT_NAME_BYTES + INDEX_OVERHEAD_BYTES);
}

uint64_t index_estimate_log_bytes(const struct index *index)
{
    /* A user may be in the index only because the log has one of their marks. */
    uint64_t user_count = MIN(index->persons.count, index->head.change - index->floor);
    return index->pool.feed_entry_count * INDEX_FEED_ENTRY_BYTES + user_count * INDEX_USER_BYTES;
}

uint64_t rule_estimate_bytes(size_t rule_bytes, size_t link_count)
{
    constexpr size_t HASH_SLOT_BYTES = 24;
    return sizeof(struct rule) + rule_bytes + INDEX_OVERHEAD_BYTES +
           link_count * (sizeof(struct topic_link) + HASH_SLOT_BYTES);
}

void tenant_add(struct index *index, uint64_t number, struct slice name)
{
    struct tenant *tenant = g_malloc(sizeof *tenant + name.size);
    *tenant = (struct tenant){number, {tenant->bytes, name.size}, hash_stable(name)};
    slice_copy(tenant->bytes, name);
    g_hash_table_insert(index->tenant_names, &tenant->name, tenant);
    id_map_add(&index->tenants, number, tenant);
}

void tenant_unlink(struct index *index, struct tenant *tenant)
{
    g_hash_table_remove(index->tenant_names, &tenant->name);
    id_map_remove(&index->tenants, tenant->number);
    index->notifications -= tenant->ids.size;
}

void tenant_free(struct index *index, struct tenant *tenant, struct breather breather)
{
    for (struct person *person = LIST_FIRST(&tenant->persons), *next; person != NULL;
         person = next) {
        next = LIST_NEXT(person, in_tenant);
        person_drop(index, person);
        take_breath(breather, WORK_PER_DROP);
    }
    for (struct rule *rule = LIST_FIRST(&tenant->rules), *next; rule != NULL; rule = next) {
        next = LIST_NEXT(rule, in_tenant);
        rule_drop(index, rule);
        take_breath(breather, WORK_PER_DROP);
    }
    buckets_free(&tenant->ids);
    g_free(tenant);
}

struct filing {
    GHashTable *topics;
    uint64_t tenant_topic;
};

/* Filing each rule under its least crowded labels keeps every user's candidates few. */
static size_t label_crowding(void *context, struct slice label)
{
    const struct filing *filing = context;
    size_t cost = 1;
    for (const struct topic_link *link =
             topics_first(filing->topics, topic_of_label(filing->tenant_topic, label));
         link != NULL && cost < CROWDED_RULES; link = link->next) {
        cost++;
    }
    return cost;
}

void rule_add(struct index *index, struct tenant *tenant, uint64_t number, struct slice bytes)
{
    name_vector labels = {0};
    rule_needs(bytes, label_crowding, &(struct filing){index->rule_topics, tenant->topic}, &labels);
    names_make_set(&labels);
    uint32_t link_count = MAX(labels.count, 1);
    struct rule *rule = g_malloc(sizeof *rule + link_count * sizeof *rule->links + bytes.size);
    char *copy = (char *)(rule->links + link_count);
    slice_copy(copy, bytes);
    *rule = (struct rule){.number = number,
                          .tenant = tenant->number,
                          .bytes = {copy, bytes.size},
                          .link_count = link_count};
    for (uint32_t i = 0; i < link_count; i++) {
        uint64_t topic =
            labels.count > 0 ? topic_of_label(tenant->topic, labels.items[i]) : tenant->topic;
        topics_join(index->rule_topics, &rule->links[i], topic, rule);
    }
    VECTOR_FREE(&labels);
    LIST_INSERT_HEAD(&tenant->rules, rule, in_tenant);
    id_map_add(&index->rules, number, rule);
    index->pool.memory_bytes += rule_estimate_bytes(bytes.size, link_count);
    index->last_rule = MAX(index->last_rule, number);
}

void rule_drop(struct index *index, struct rule *rule)
{
    for (uint32_t i = 0; i < rule->link_count; i++) {
        topics_leave(index->rule_topics, &rule->links[i]);
    }
    source_clear(&index->pool, &rule->source);
    index->pool.memory_bytes -= rule_estimate_bytes(rule->bytes.size, rule->link_count);
    LIST_REMOVE(rule, in_tenant);
    id_map_remove(&index->rules, rule->number);
    g_free(rule);
}

struct person *person_ensure(struct index *index, struct tenant *tenant, uint64_t user)
{
    struct person *person = id_map_get(&index->persons, user);
    if (person == NULL) {
        person = g_new0(struct person, 1);
        person->user = user;
        LIST_INSERT_HEAD(&tenant->persons, person, in_tenant);
        id_map_add(&index->persons, user, person);
    }
    return person;
}

static uint64_t exclusions_estimate_bytes(const struct person *person)
{
    uint32_t count = person->exclusions.size;
    return count > 0 ? INDEX_OVERHEAD_BYTES + count * INDEX_ENTRY_BYTES : 0;
}

void person_set_exclusion(struct index *index, struct person *person, struct pair exclusion,
                          bool present)
{
    index->pool.memory_bytes -= exclusions_estimate_bytes(person);
    (present ? buckets_insert : buckets_remove)(&person->exclusions, BY_VALUE, exclusion);
    index->pool.memory_bytes += exclusions_estimate_bytes(person);
}

void person_drop(struct index *index, struct person *person)
{
    source_clear(&index->pool, &person->source);
    index->pool.memory_bytes -= exclusions_estimate_bytes(person);
    buckets_free(&person->exclusions);
    LIST_REMOVE(person, in_tenant);
    id_map_remove(&index->persons, person->user);
    g_free(person);
}

bool person_acted(const struct person *person, uint64_t after, uint64_t through)
{
    if (person == NULL || person->last_act <= after) {
        return false;
    }
    const number_vector *feed = &person->source.feed;
    for (uint32_t i = source_feed_after(&person->source, after);
         i < feed->count && feed_number(feed->items[i]) <= through; i++) {
        if (feed_kind(feed->items[i]) == FEED_OWN) {
            return true;
        }
    }
    return false;
}

uint64_t index_erased_at(const struct index *index, struct slice name)
{
    if (g_hash_table_size(index->erasures) == 0) {
        return 0;
    }
    uint64_t hash = hash_stable(name);
    const struct erasure *erasure = g_hash_table_lookup(index->erasures, &hash);
    return erasure != NULL ? erasure->change : 0;
}

uint64_t index_stamp(const struct index *index, uint64_t number)
{
    for (uint32_t i = index->epochs.count; i > 0; i--) {
        if (index->epochs.items[i - 1].id <= number) {
            return (uint64_t)index->epochs.items[i - 1].value;
        }
    }
    return 0;
}
