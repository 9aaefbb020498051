/*
 * Checks of LMDB's own bytes. LMDB has no checksums and trusts its file: one wrong size crashes
 * it, and one wrong number in its list of free pages has it overwrite live records.
 */
#ifndef STORE_PAGES_H
#define STORE_PAGES_H

#include "base/error.h"

#define PAGES_ALL SIZE_MAX

/*
 * Verifies the trees in an open data file, without mapping it. Sets `page_bytes` to the size of a
 * page, and `data_bytes` to that of all pages. The pages that hold payloads, which are most of a
 * store, are left out if they exceed `budget_bytes`.
 */
belfry_status pages_verify(int descriptor, size_t budget_bytes, size_t *page_bytes,
                           uint64_t *data_bytes, belfry_error *error);

#endif
