/* The checksums around a record's head and tail, as store.h lays them out. */
#ifndef STORE_SEAL_H
#define STORE_SEAL_H

#include "store/store.h"

size_t sealed_bytes(struct slice head, struct slice tail);

/* Fills that many bytes. */
void record_seal(char *value, enum table table, struct slice key, struct slice head,
                 struct slice tail);

/* Verifies the head. */
belfry_status record_unseal(struct txn *txn, struct revision sealed, struct record *record);

#endif
