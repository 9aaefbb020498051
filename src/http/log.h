/* The server's log: one JSON object a line on stderr, with "time", "level" and "message". */
#ifndef HTTP_LOG_H
#define HTTP_LOG_H

#include "base/buffer.h"

/* A line with more fields: begin, add them, end. A NULL text adds nothing. Any thread may log. */
belfry_buffer log_begin(const char *level, const char *message);
void log_add_text(belfry_buffer *line, const char *name, const char *text);
void log_add_number(belfry_buffer *line, const char *name, uint64_t number);
void log_end(belfry_buffer *line);

/* Logs at the level "error", with the status as "code". */
void log_error(const belfry_error *error);

#endif
