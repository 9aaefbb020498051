/* Who is in an audience right now. It reads accounts alone, so it needs no index. */
#ifndef QUERY_CENSUS_H
#define QUERY_CENSUS_H

#include "wire/command.h"

/*
 * Visits the users whom a draft's `users` and rule select, `except` aside; `everyone` selects the
 * registered ones. A name that is listed twice is visited twice. `visit` must not write.
 */
belfry_status census_take(struct txn *txn, uint64_t tenant, const struct draft *draft,
                          belfry_status (*visit)(void *context, struct slice name,
                                                 const struct account *account),
                          void *context);

#endif
