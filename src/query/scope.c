#include "query/scope.h"

/* Past this many new rules, looking up the user's labels is cheaper than testing each. */
#define NEW_RULES_TESTED 256

static void add_candidates(const struct scope *scope, uint64_t topic, number_vector *candidates)
{
    for (const struct topic_link *link = topics_first(scope->index->rule_topics, topic);
         link != NULL; link = link->next) {
        VECTOR_PUSH(candidates, ((const struct rule *)link->member)->number);
    }
}

static void test_rule(struct scope *scope, const struct rule *rule)
{
    if (rule->tenant == scope->tenant->number && viewer_matches(&scope->viewer, rule->bytes)) {
        VECTOR_PUSH(&scope->rules, rule);
    }
}

static void resolve(struct scope *scope)
{
    const name_vector *labels = &scope->viewer.labels;
    number_vector candidates = {0};
    add_candidates(scope, scope->tenant->topic, &candidates);
    for (uint32_t i = 0; i < labels->count; i++) {
        add_candidates(scope, topic_of_label(scope->tenant->topic, labels->items[i]), &candidates);
    }
    numbers_sort(&candidates);
    scope->rules.count = 0;
    for (uint32_t i = 0; i < candidates.count; i++) {
        test_rule(scope, index_rule(scope->index, candidates.items[i]));
    }
    VECTOR_FREE(&candidates);
}

/* False if there are too many. */
static bool test_new_rules(struct scope *scope)
{
    size_t tested = 0;
    for (const struct rule *rule = LIST_FIRST(&scope->tenant->rules);
         rule != NULL && rule->number > scope->last_rule_tested;
         rule = LIST_NEXT(rule, in_tenant)) {
        if (++tested > NEW_RULES_TESTED) {
            return false;
        }
        test_rule(scope, rule);
    }
    return true;
}

static void attach_to_index(struct scope *scope, const struct index *index,
                            const struct tenant *tenant)
{
    scope->index = index;
    scope->tenant = tenant;
    scope->person = index_person(index, scope->user);
}

void scope_reset(struct scope *scope, const struct index *index, const struct tenant *tenant)
{
    attach_to_index(scope, index, tenant);
    scope->rules.count = 0;
    scope->resolved = false;
}

void scope_refresh(struct scope *scope, const struct index *index, const struct tenant *tenant)
{
    attach_to_index(scope, index, tenant);
    if (tenant == NULL) {
        return;
    }
    if (!scope->resolved || scope->rules_dropped != tenant->rules_dropped ||
        (scope->last_rule_tested != index->last_rule && !test_new_rules(scope))) {
        resolve(scope);
    }
    scope->resolved = true;
    scope->last_rule_tested = index->last_rule;
    scope->rules_dropped = tenant->rules_dropped;
}

void scope_free(struct scope *scope)
{
    viewer_free(&scope->viewer);
    VECTOR_FREE(&scope->rules);
    *scope = (struct scope){0};
}

static bool admits_lane(const struct scope *scope, const struct lane *lane)
{
    return (scope->viewer.muted.count == 0 ||
            !names_meet(&scope->viewer.muted, lane->tags->names)) &&
           (lane->condition == NULL || viewer_matches(&scope->viewer, lane->condition->bytes));
}

bool scope_admits(const struct scope *scope, struct strand strand)
{
    return admits_lane(scope, strand.lane) &&
           (strand.rule == NULL || viewer_matches(&scope->viewer, strand.rule->bytes));
}

uint64_t scope_add_strands(const struct scope *scope, uint32_t source_index,
                           const name_vector *tags, strand_vector *strands)
{
    const struct source *source = scope_source(scope, source_index);
    const struct rule *rule =
        source_index < scope->rules.count ? scope->rules.items[source_index] : NULL;
    bool narrowed = tags != NULL && tags->count > 0;
    uint64_t entries = 0;
    for (uint32_t i = 0; i < source->lanes.count; i++) {
        const struct lane *lane = &source->lanes.items[i];
        if (admits_lane(scope, lane) && (!narrowed || names_meet(tags, lane->tags->names))) {
            VECTOR_PUSH(strands, (struct strand){lane, rule});
            entries += lane->by_time.size;
        }
    }
    return entries;
}

uint64_t scope_strands(const struct scope *scope, const name_vector *tags, uint64_t changed_after,
                       strand_vector *strands)
{
    uint64_t entries = 0;
    strands->count = 0;
    for (uint32_t i = 0; i < scope_source_count(scope); i++) {
        if (changed_after == 0 || scope_source(scope, i)->last_change > changed_after) {
            entries += scope_add_strands(scope, i, tags, strands);
        }
    }
    return entries;
}

enum verdict scope_judge_profile(const struct scope *scope, const struct header *header)
{
    const struct viewer *viewer = &scope->viewer;
    const struct rule *condition = index_rule(scope->index, header_condition(header));
    if (condition != NULL && !viewer_matches(viewer, condition->bytes)) {
        return viewer->profile.registered ? VERDICT_LABELS : VERDICT_NOT_REGISTERED;
    }
    if (viewer_wants(viewer, header->tags, header->time_ms)) {
        return VERDICT_VISIBLE;
    }
    return header->time_ms < viewer->profile.since_ms ? VERDICT_BEFORE_SINCE : VERDICT_MUTED;
}

static bool is_listed(const struct scope *scope, const struct header *header)
{
    const struct tagset *tags = g_hash_table_lookup(scope->index->pool.tagsets, &header->tags);
    if (scope->person == NULL || tags == NULL) {
        return false;
    }
    const struct lane *lane = source_lane(&scope->person->source,
                                          index_rule(scope->index, header_condition(header)), tags);
    return lane != NULL &&
           buckets_have(&lane->by_time, BY_VALUE, (struct pair){header->time_ms, header->id});
}

enum verdict scope_judge(const struct scope *scope, const struct header *header)
{
    bool direct = header_is_direct(header);
    struct pair exclusion = {direct ? EXCLUDED_FROM_LIST : (int64_t)header->rule, header->id};
    if (scope->person != NULL && buckets_have(&scope->person->exclusions, BY_VALUE, exclusion)) {
        return VERDICT_EXCEPTED;
    }
    return direct && !is_listed(scope, header) ? VERDICT_NOT_LISTED
                                               : scope_judge_profile(scope, header);
}
