/* Creating, recognising and upgrading the schema, which the scripts in sql/ define. */
#ifndef CLUSTER_SCHEMA_H
#define CLUSTER_SCHEMA_H

#include "cluster/link.h"

/* Raise this whenever old releases could not use the schema, or would apply its log differently. */
#define SCHEMA_FORMAT 2

/*
 * Sets `cluster_id` to the id of the database's cluster, or to 0 if it has none. A newer format
 * fails with BELFRY_FORMAT. The log and the snapshot of an older format can be read without an
 * upgrade.
 */
belfry_status schema_identify(struct link *link, uint64_t *cluster_id, belfry_error *error);

/*
 * Begins a transaction, which the caller commits, and creates the schema in it. Gives
 * BELFRY_CONFLICT if there is one, even if another process was first by a moment.
 */
belfry_status schema_create(struct link *link, belfry_error *error);

/*
 * If the format is older, upgrades it in a transaction that is left open for the caller to commit
 * or roll back, and sets `is_in_transaction`. Fails, with no transaction open, while a node of that
 * format is running or may be reconnecting.
 */
belfry_status schema_begin_upgrade(struct link *link, bool *is_in_transaction, belfry_error *error);

/* Opens a link, unless it is open, and makes sure that it leads to this cluster. */
belfry_status schema_connect(struct link *link, uint64_t cluster_id, belfry_error *error);

#endif
