/* How far a node's store has come in a cluster's log. It is committed with what it describes. */
#ifndef CLUSTER_PLACE_H
#define CLUSTER_PLACE_H

#include "store/records.h"

/* Three varints under PLACE_KEY. */
struct place_in_log {
    uint64_t cluster_id; /* 0 for a store that is no node's */
    uint64_t position;   /* of the last row applied */
    uint64_t stamp;      /* of that row */
};

belfry_status place_load(struct txn *txn, struct place_in_log *place);
belfry_status place_store(struct txn *txn, struct place_in_log place);

#endif
