/* Where an answer ends, and whether it is an error. Nothing else of it is read. */
#ifndef BENCH_FRAMING_H
#define BENCH_FRAMING_H

#include "base/slice.h"

enum frame { FRAME_PARTIAL, FRAME_WHOLE, FRAME_FAILED };

/* Judges all that has come in answer to one request: at least one byte. */
typedef enum frame (*framing)(struct slice answer);

/* "http", "redis", "postgres", "mariadb" or "mongodb"; NULL for any other name. */
framing framing_find(const char *protocol);

/* Whole once the status line and headers of a success are in. */
enum frame frame_http_head(struct slice answer);

#endif
