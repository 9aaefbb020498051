/* The routes that answer from one call to the library. */
#ifndef HTTP_API_READS_H
#define HTTP_API_READS_H

#include "http/route.h"

/* Answers with the route's `read`, which is one of those below. */
void answer_read(struct exchange *exchange);

/* Answers with an ETag, or with 304. */
void answer_counts(struct exchange *exchange);

belfry_status read_page(struct exchange *exchange, belfry_reader *reader);
belfry_status read_item(struct exchange *exchange, belfry_reader *reader);
belfry_status read_mutes(struct exchange *exchange, belfry_reader *reader);
belfry_status read_notification(struct exchange *exchange, belfry_reader *reader);
belfry_status read_user(struct exchange *exchange, belfry_reader *reader);
belfry_status list_notifications(struct exchange *exchange, belfry_reader *reader);
belfry_status list_users(struct exchange *exchange, belfry_reader *reader);
belfry_status list_readers(struct exchange *exchange, belfry_reader *reader);
belfry_status resolve_keys(struct exchange *exchange, belfry_reader *reader);
belfry_status count_audience(struct exchange *exchange, belfry_reader *reader);
belfry_status explain(struct exchange *exchange, belfry_reader *reader);

#endif
