/* The two routes by which a client follows a user's changes. */
#ifndef HTTP_API_SYNC_H
#define HTTP_API_SYNC_H

#include "http/route.h"

/* One answer, which `wait` holds back while it is empty. */
void answer_changes(struct exchange *exchange);

/* Server-Sent Events. */
void answer_events(struct exchange *exchange);

#endif
