/* The routes that change the store, and the one that makes tokens. */
#ifndef HTTP_API_WRITES_H
#define HTTP_API_WRITES_H

#include "http/route.h"

/* Submits the route's `action`, and answers once it is on disk. */
void answer_write(struct exchange *exchange);

void answer_token(struct exchange *exchange);

#endif
