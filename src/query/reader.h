/*
 * One thread's means of reading: a snapshot of the store, scratch space, and a limit on work.
 *
 * The writer commits before it updates the index, so a snapshot may be ahead of the index. That
 * is mostly harmless. Where it is not (a record that the index promises is gone, or an account is
 * from the future) the read gives up as `stale`, and reader_run repeats it once the index is level.
 */
#ifndef QUERY_READER_H
#define QUERY_READER_H

#include "inbox/pairs.h"
#include "query/recent.h"
#include "query/scope.h"

struct replica;

/* A hasty reader's limit is in steps of about one search in memory. Other work costs: */
#define STEPS_PER_RECORD 32
#define STEPS_PER_PAINT 8
#define STEPS_UNBOUNDED INT32_MAX /* work that no hasty reader takes on */

struct belfry_reader {
    struct replica *replica;
    const struct index *index;
    belfry *engine;
    bool hasty;
    bool shows_overdue; /* for code that stores or exports flags: see query/overdue.h */
    struct recent recent;

    /* For the call under way: */
    belfry_error *error;
    struct txn *txn; /* `snapshot`, or the writer's transaction */
    struct txn snapshot;
    int64_t steps_left;
    bool stale;

    /* Scratch: */
    strand_vector strands;
    heap_vector heap;
    pair_vector pairs;
    VECTOR(struct change) changes;
    name_vector names;
    struct audience audience;
};

/* Checks a caller's limit on the items of an answer, and turns 0 into the `usual` one. */
belfry_status limit_choose(uint64_t *limit, int usual, int most, belfry_error *error);

/* Opens the snapshot, unless a transaction is open. */
belfry_status reader_open(belfry_reader *reader);

/* BELFRY_SLOW if a hasty reader cannot afford this much more. */
belfry_status reader_spend(belfry_reader *reader, uint64_t steps);

/* Gives up the attempt because the index has yet to catch up. */
belfry_status reader_stale(belfry_reader *reader);

/* These need the index's lock. */

bool reader_is_ahead(const belfry_reader *reader);

/* Returns the generation of the overdue set that the reader hides, or 0 if it hides nothing. */
static inline uint64_t reader_get_overdue_generation(const belfry_reader *reader)
{
    return reader->shows_overdue ? 0 : reader->index->overdue_generation;
}

/* Returns whether the reader hides the notification `id` because it is overdue. */
static inline bool reader_hides_overdue(const belfry_reader *reader, uint64_t id)
{
    return reader_get_overdue_generation(reader) != 0 &&
           numbers_have(&reader->index->overdue_ids, id);
}

/* Reads the record under a number that the index vouches for. */
belfry_status reader_fetch(belfry_reader *reader, enum table table, uint64_t number,
                           struct record *record);

/* Makes it quicker to read the payloads of 1 to PREFETCH_RECORDS entries. */
belfry_status reader_expect_payloads(belfry_reader *reader, const struct pair *entries,
                                     size_t count);

/* The text of a notification that the index holds. It lasts until the next such call. */
belfry_status reader_payload(belfry_reader *reader, uint64_t id, struct slice *payload);

belfry_status reader_change(belfry_reader *reader, uint64_t number, struct change *change,
                            struct record *record);

/* Judges any id, and fills `header` unless the verdict is VERDICT_GONE. */
belfry_status reader_judge(belfry_reader *reader, const struct scope *scope, uint64_t id,
                           struct header *header, enum verdict *verdict);

/* Whether a logged change to one of the scope's sources is about a notification of this user. */
belfry_status reader_concerns(belfry_reader *reader, const struct scope *scope,
                              const struct change *change, const struct record *record,
                              bool *concerns);

/* Frees the scratch space that has grown large, or all of it. */
void reader_tidy(belfry_reader *reader, bool all);

#endif
