/* The one definition of what a user can see, apart from what they have deleted. */
#ifndef QUERY_SCOPE_H
#define QUERY_SCOPE_H

#include "index/index.h"

/* Start from {0} and set `viewer` and `user`. */
struct scope {
    struct viewer viewer;
    uint64_t user;

    /* Set by scope_refresh, and valid while the index's lock is held: */
    const struct index *index;
    const struct tenant *tenant; /* or NULL */
    const struct person *person; /* or NULL */
    VECTOR(const struct rule *) rules;

    bool resolved;
    uint64_t last_rule_tested;
    uint64_t rules_dropped;
};

/* Brings the scope up to the index, testing only what is new. The tenant must stay the same. */
void scope_refresh(struct scope *scope, const struct index *index, const struct tenant *tenant);
/* Attaches the scope to the index with no rules resolved, which suffices for scope_judge. */
void scope_reset(struct scope *scope, const struct index *index, const struct tenant *tenant);

void scope_free(struct scope *scope);

/* A scope's sources are its rules' and then, if there is one, its person's. */
static inline uint32_t scope_source_count(const struct scope *scope)
{
    return scope->rules.count + (scope->person != NULL);
}

static inline const struct source *scope_source(const struct scope *scope, uint32_t index)
{
    return index < scope->rules.count ? &scope->rules.items[index]->source : &scope->person->source;
}

/* A lane as one user reaches it. */
struct strand {
    const struct lane *lane;
    const struct rule *rule; /* whose source it is in, or NULL in the user's own */
};

typedef VECTOR(struct strand) strand_vector;

/*
 * Lists the lanes that the user may see into, and returns how many entries they hold. If `tags`
 * is not empty, a lane needs one of them. If `changed_after` is not 0, its source must have
 * changed since. The user's `since` and exclusions are left to whoever reads the lanes.
 */
uint64_t scope_strands(const struct scope *scope, const name_vector *tags, uint64_t changed_after,
                       strand_vector *strands);

/* Adds those of one source to the list. */
uint64_t scope_add_strands(const struct scope *scope, uint32_t source_index,
                           const name_vector *tags, strand_vector *strands);

/* Whether a strand, of any profile of this user, is in this scope too. */
bool scope_admits(const struct scope *scope, struct strand strand);

/* Whether the `except` of a rule's notification names the user. */
static inline bool scope_excludes(const struct scope *scope, const struct rule *rule, uint64_t id)
{
    return rule != NULL && scope->person != NULL && scope->person->exclusions.size > 0 &&
           buckets_have(&scope->person->exclusions, BY_VALUE,
                        (struct pair){(int64_t)rule->number, id});
}

enum verdict {
    VERDICT_VISIBLE,
    VERDICT_GONE,
    VERDICT_EXCEPTED,
    VERDICT_NOT_LISTED,
    VERDICT_NOT_REGISTERED,
    VERDICT_LABELS,
    VERDICT_MUTED,
    VERDICT_BEFORE_SINCE,
    VERDICT_DELETED
};

/* Judges a notification that the index holds. */
enum verdict scope_judge(const struct scope *scope, const struct header *header);

/* Judges by the profile alone, which also works for one that is gone. */
enum verdict scope_judge_profile(const struct scope *scope, const struct header *header);

#endif
