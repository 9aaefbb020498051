/*
 * The differences between formats:
 *
 *   1 to 2   The ledger has three more fields. ledger_load reads absent ones as 0, so only the
 *            format record changes.
 */
#include "store/migration.h"

#include "store/records.h"

belfry_status store_migrate(struct txn *txn)
{
    struct key key;
    uint64_t format = 0;
    TRY(number_load(txn, TABLE_META, key_number(&key, FORMAT_KEY), &format));
    if (format == STORE_FORMAT) {
        return BELFRY_OK;
    }
    /* store_open checks the format before it reads the WAL, so the record must be in LMDB. */
    txn_ask_checkpoint(txn);
    return number_store(txn, TABLE_META, key_number(&key, FORMAT_KEY), STORE_FORMAT);
}
