/*
 * The index: who has been sent what, in memory and without any text.
 *
 * It is derived from the store. Start-up builds it from the headers and the log; after that, the
 * writer thread applies each committed transaction's journal. Only that thread changes it, and so
 * reads it freely. All others read it under `lock`.
 *
 * The writer lets readers in between commands, and also within a very large one, even between the
 * recipients of one change. That change is then `pending`: it has happened for the users whose
 * feeds hold it, and not yet for the rest. index_position gives each user their own.
 */
#ifndef INDEX_INDEX_H
#define INDEX_INDEX_H

#include "base/id_map.h"
#include "index/source.h"
#include "index/topics.h"
#include "store/change.h"

#include <pthread.h>
#include <sys/queue.h>

struct rule {
    struct source source;
    uint64_t number;
    uint64_t tenant;
    struct slice bytes;
    uint64_t notifications; /* that name it, in any form of audience */
    uint64_t last_mention;  /* the last change that did */
    LIST_ENTRY(rule) in_tenant;
    uint32_t link_count;
    struct topic_link links[]; /* under the labels that it needs, or else under its tenant */
};

/* An exclusion's value is the rule whose notification leaves the user out, or one of these. */
enum {
    EXCLUDED_FROM_LIST = 0,
    MENTIONED_IN_FROZEN = -1 /* no exclusion, but erasing the user must find the list */
};

/* A user who is named by a notification, or by a change in the log. Others take no memory. */
struct person {
    struct source source;
    struct buckets exclusions; /* BY_VALUE */
    uint64_t user;
    uint64_t last_act;     /* their last mark or change of profile; or 0 */
    uint64_t bulk_bytes;   /* of their changes in the log */
    uint32_t unfolded;     /* the work of replaying their changes since the last fold */
    uint32_t folded_bytes; /* the size of that fold */
    LIST_ENTRY(person) in_tenant;
};

struct tenant {
    uint64_t number;
    struct slice name;
    uint64_t topic;
    struct buckets ids;      /* its notifications, BY_ID */
    LIST_HEAD(, rule) rules; /* those made since start-up come first, newest first */
    uint64_t rules_dropped;  /* pointers to its rules last until this changes */
    LIST_HEAD(, person) persons;
    char bytes[];
};

struct position {
    uint64_t change;
    uint64_t latest; /* id */
};

struct index {
    pthread_rwlock_t lock;
    uint64_t id;      /* random; changes when a node rebuilds its store, which renumbers users */
    uint64_t version; /* the store_version that it has caught up with */
    struct position head;
    struct position pending;
    uint64_t floor;
    uint64_t notifications;
    uint64_t edition;  /* changes whenever an id may have come to mean other text */
    uint64_t removals; /* since start-up */

    GHashTable *tenant_names;
    struct id_map tenants;
    struct id_map rules;
    struct id_map persons;
    uint64_t last_rule;
    GHashTable *rule_topics;
    struct source_pool pool; /* its `memory_bytes` also counts rules and exclusions */
    GHashTable *erasures;    /* of struct erasure, while the log holds them */
    pair_vector epochs;      /* each one's stamp and first change, rising */

    /* Sorted ids of notifications that have expired but are still stored: see query/overdue.h. */
    number_vector overdue_ids;
    uint64_t overdue_generation; /* changes with `overdue_ids`; 0 while that is empty */

    /* The writer's alone: tenants and users whose changes are worth folding. */
    pair_vector to_fold;
};

struct erasure {
    uint64_t hash; /* stable, of a tenant's name or a user key */
    uint64_t change;
};

void index_init(struct index *index);
void index_free(struct index *index);

/* Returns an upper estimate of the heap usage of the index. */
uint64_t index_estimate_bytes(const struct index *index);

/* Returns an estimate of the part of that which truncating the whole change log could free. */
uint64_t index_estimate_log_bytes(const struct index *index);

/* Returns the estimated heap usage of a rule of `rule_bytes` that is filed under `link_count`
 * labels. */
uint64_t rule_estimate_bytes(size_t rule_bytes, size_t link_count);

/* Estimated heap usage of a struct person, including the first allocation of its feed. */
constexpr uint64_t INDEX_USER_BYTES = sizeof(struct person) + INDEX_OVERHEAD_BYTES;

/* Fills a new index. */
belfry_status index_load(struct index *index, struct txn *txn);

/* Told of each CHANGE_TOUCH while the writer holds the lock. */
struct index_listener {
    void (*touch)(void *context, struct slice user_key);
    void *context;
};

/* Takes the write lock without making readers queue behind a slow reader. */
void index_lock_for_writing(struct index *index);

/* Applies the journal of the commit that gave `version`, taking the lock as needed. */
void index_apply(struct index *index, struct slice journal, uint64_t version,
                 struct index_listener listener);

/* These give NULL, or 0, for what is absent. */

static inline const struct tenant *index_tenant(const struct index *index, struct slice name)
{
    return g_hash_table_lookup(index->tenant_names, &name);
}

static inline const struct rule *index_rule(const struct index *index, uint64_t number)
{
    return id_map_get(&index->rules, number);
}

static inline const struct person *index_person(const struct index *index, uint64_t user)
{
    return id_map_get(&index->persons, user);
}

/* The change that last erased the tenant with this name, or the user with this key. */
uint64_t index_erased_at(const struct index *index, struct slice name);

static inline bool tenant_has(const struct tenant *tenant, uint64_t id)
{
    return tenant != NULL && buckets_have(&tenant->ids, BY_ID, (struct pair){.id = id});
}

/* Whether nothing would be left of a person once the log begins after `floor`. */
static inline bool person_is_idle(const struct person *person, uint64_t floor)
{
    return person == NULL || (person->source.lanes.count == 0 && person->exclusions.size == 0 &&
                              person->source.last_change <= floor);
}

/* Whether the person marked, or their profile changed, after `after` and up to `through`. */
bool person_acted(const struct person *person, uint64_t after, uint64_t through);

static inline struct position index_position(const struct index *index, const struct person *person)
{
    return person != NULL && person->source.last_change > index->head.change ? index->pending
                                                                             : index->head;
}

/* What tells this history's change `number` from another's. */
uint64_t index_stamp(const struct index *index, uint64_t number);

#endif
