/* Every limit and interval of a cluster. docs/cluster.md lists those that an operator can meet. */
#ifndef CLUSTER_LIMITS_H
#define CLUSTER_LIMITS_H

#include "base/limits.h"

#define HEAD_POLL_MS 200 /* for a NOTIFY that never came, and for retention */
#define NEWS_PACE_MS                                                                               \
    4 /* between rounds that only a NOTIFY asks for, so that each takes more rows */
#define OUTBOX_POLL_MS 100
#define OUTBOX_SAMPLE_MS 1000 /* between counts of its rows, for metrics */
#define SNAPSHOT_POLL_MS 1000
#define RECONNECT_MS 250

/* A round is followed by the next no sooner than this for each waiter it had, and at most: */
#define WAITER_PACE_US 40
#define LIMIT_WAITER_PACE_US 400

#define QUERY_TIMEOUT_MS 10000            /* of silence, where a request is waiting */
#define CHORE_TIMEOUT_MS (10 * 60 * 1000) /* elsewhere */
#define APPEND_RETRY_MS 5000              /* to learn the outcome after a lost connection */
#define REGISTER_RETRY_MS 1000            /* for the session of a node that has just stopped */

#define LIMIT_FETCH_ROWS 1000
#define LIMIT_FETCH_BYTES (4 * MIB) /* a fetch takes no more rows once it has this much */
#define LIMIT_OUTBOX_ROWS 1000
#define LIMIT_CHUNK_BYTES (4 * MIB) /* a chunk takes no more records once it has this much */
#define LIMIT_REBUILDS_AT_START 5

#define DEFAULT_SNAPSHOT_BYTES (64 * MIB)

#endif
