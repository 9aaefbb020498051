/* The routes for running a server, and its two files. */
#ifndef HTTP_API_OPERATIONS_H
#define HTTP_API_OPERATIONS_H

#include "http/route.h"

void answer_health(struct exchange *exchange);
void answer_openapi(struct exchange *exchange);
void answer_browser_client(struct exchange *exchange);
void answer_stats(struct exchange *exchange);
void answer_metrics(struct exchange *exchange);
void answer_backup(struct exchange *exchange);

#endif
