/* RFC 3339 times of the years 0000 to 9999, as milliseconds since 1970. */
#ifndef BASE_TIMESTAMP_H
#define BASE_TIMESTAMP_H

#include "base/buffer.h"

#define TIMESTAMP_EARLIEST_MS (-62167219200000LL) /* 0000-01-01T00:00:00.000Z */
#define TIMESTAMP_LATEST_MS 253402300799999LL     /* 9999-12-31T23:59:59.999Z */

/* Stands for an absent time, and sorts before every real one. */
#define TIMESTAMP_NONE INT64_MIN

/* What to tell someone whose time was refused. */
#define TIMESTAMP_EXPECTED "an RFC 3339 time with a zone, such as 2021-06-25T11:01:38Z"

/* Takes `T` or a space, needs a zone, and drops digits past milliseconds. */
bool timestamp_parse(struct slice text, int64_t *time_ms);

/* Appends 2021-06-25T11:01:38.451Z, without quotes. */
void timestamp_append(belfry_buffer *buffer, int64_t time_ms);

#endif
