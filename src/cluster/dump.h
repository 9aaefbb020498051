/*
 * A store as chunks of records, table by table in the order of their keys. It says nothing of
 * pages or byte order, so any machine can load it. A chunk is sealed under its number, from 0:
 *
 *     (varint table | key | head | tail)... | checksum          each of the three after its size
 */
#ifndef CLUSTER_DUMP_H
#define CLUSTER_DUMP_H

#include "store/store.h"

typedef belfry_status (*chunk_sink)(void *context, struct slice chunk, belfry_error *error);

/* Sends all that a transaction shows to `sink`, but for the store's place in a log. */
belfry_status dump_write(struct txn *txn, chunk_sink sink, void *context);

/* Empties a store for dump_load. */
belfry_status dump_clear(struct txn *txn);

/* Adds a chunk, which must be the next one. */
belfry_status dump_load(struct txn *txn, struct slice chunk, uint64_t number);

#endif
