/* Upgrades a store of an earlier format to STORE_FORMAT. */
#ifndef STORE_MIGRATION_H
#define STORE_MIGRATION_H

#include "store/store.h"

/*
 * Upgrades the store within the write transaction `txn`, so a crash leaves either the old format or
 * the new one. Does nothing if the format is current. Call it before any other write to the store.
 */
belfry_status store_migrate(struct txn *txn);

#endif
