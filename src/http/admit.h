/* Judging a request by its head alone, before any of its body is kept. */
#ifndef HTTP_ADMIT_H
#define HTTP_ADMIT_H

#include "http/exchange.h"

/*
 * Finds the route, checks the credential, parses the target and checks that the caller may ask
 * for it, in that order. Fills those parts of the exchange, and sets `next` for a preflight or a
 * page, which have no route.
 */
belfry_status admit(struct exchange *exchange);

#endif
