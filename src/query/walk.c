#include "query/walk.h"

static bool begins_before_since(const struct scope *scope, const struct lane *lane)
{
    return scope->viewer.profile.since_ms != TIMESTAMP_NONE &&
           buckets_at(&lane->by_time, (struct place){0}).value < scope->viewer.profile.since_ms;
}

/* In a back-dated lane, what is too old for the user may lie anywhere. */
static void visit_recent_parts(const struct walk *walk, struct span span)
{
    const struct buckets *entries = lane_by_id(span.lane);
    struct place place = span.first;
    uint32_t left = span.count;
    for (span.count = 0; left > 0; left--, buckets_next(entries, &place)) {
        bool recent = buckets_at(entries, place).value >= walk->scope->viewer.profile.since_ms;
        if (recent && span.count++ == 0) {
            span.first = place;
        }
        if (span.count > 0 && (!recent || left == 1)) {
            walk->visit(walk->context, &span);
            span.count = 0;
        }
    }
}

/* The first id from `id` on that the strand's rule withholds from the user, or ID_END. */
static uint64_t next_exclusion(const struct scope *scope, struct strand strand, uint64_t id)
{
    if (strand.rule == NULL || scope->person == NULL) {
        return ID_END;
    }
    const struct buckets *exclusions = &scope->person->exclusions;
    struct pair key = {(int64_t)strand.rule->number, id};
    struct place place = buckets_seek(exclusions, BY_VALUE, key);
    return buckets_at_end(exclusions, place) || buckets_at(exclusions, place).value != key.value
               ? ID_END
               : buckets_at(exclusions, place).id;
}

void walk_strand(const struct walk *walk, struct strand strand)
{
    const struct lane *lane = strand.lane;
    const struct buckets *entries = lane_by_id(lane);
    struct span span = {lane, buckets_advance(entries, (struct place){0}, walk->first_id)};
    bool sift = begins_before_since(walk->scope, lane);
    if (sift) {
        struct pair since = {walk->scope->viewer.profile.since_ms, 0};
        struct place recent = buckets_seek(&lane->by_time, BY_VALUE, since);
        if (buckets_at_end(&lane->by_time, recent)) {
            return;
        }
        if (lane->by_id == NULL) {
            span.first = buckets_advance(entries, span.first, buckets_at(entries, recent).id);
            sift = false;
        }
    }
    for (uint64_t excluded = 0; !buckets_at_end(entries, span.first);) {
        uint64_t id = buckets_at(entries, span.first).id;
        if (id > walk->last_id) {
            return;
        }
        if (excluded < id) {
            excluded = next_exclusion(walk->scope, strand, id);
        }
        if (excluded == id) {
            buckets_next(entries, &span.first);
            continue;
        }
        uint64_t end_id = MIN(excluded, walk->last_id + 1);
        span.run_end = buckets_advance(walk->runs, span.run_end, id + 1);
        if (!buckets_at_end(walk->runs, span.run_end)) {
            end_id = MIN(end_id, buckets_at(walk->runs, span.run_end).id);
        }
        struct place end = buckets_advance(entries, span.first, end_id);
        span.count = buckets_distance(entries, span.first, end);
        span.flags = runs_before(walk->runs, span.run_end);
        if (sift) {
            visit_recent_parts(walk, span);
        } else {
            walk->visit(walk->context, &span);
        }
        span.first = end;
    }
}

void walk_strands(const struct walk *walk, const strand_vector *strands)
{
    for (uint32_t i = 0; i < strands->count; i++) {
        walk_strand(walk, strands->items[i]);
    }
}

uint64_t walk_cost(const struct walk *walk, const strand_vector *strands)
{
    const struct person *person = walk->scope->person;
    uint64_t breaks = 1 + walk->runs->size + (person != NULL ? person->exclusions.size : 0);
    uint64_t cost = 0;
    for (uint32_t i = 0; i < strands->count; i++) {
        const struct lane *lane = strands->items[i].lane;
        uint64_t entries = MIN(lane->by_time.size, walk->last_id - walk->first_id + 1);
        bool sift = lane->by_id != NULL && begins_before_since(walk->scope, lane);
        cost += 1 + (sift ? entries : MIN(entries, breaks));
    }
    return cost;
}

void span_collect(const struct span *span, pair_vector *pairs)
{
    const struct buckets *entries = lane_by_id(span->lane);
    struct place place = span->first;
    VECTOR_RESERVE(pairs, span->count);
    for (uint32_t i = 0; i < span->count; i++, buckets_next(entries, &place)) {
        pairs->items[pairs->count++] = buckets_at(entries, place);
    }
}
