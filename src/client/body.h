/* Writing the members of a request's JSON body. Each call adds the comma that it needs. */
#ifndef CLIENT_BODY_H
#define CLIENT_BODY_H

#include "base/json.h"
#include "base/timestamp.h"

/* Appends "name": and leaves the value to the caller. */
void body_add_name(belfry_buffer *body, const char *name);

/* Each of these adds nothing for NULL, false, a number of 0 or TIMESTAMP_NONE. */
void body_add_text(belfry_buffer *body, const char *name, const char *text);
void body_add_list(belfry_buffer *body, const char *name, const char *const *texts);
void body_add_flag(belfry_buffer *body, const char *name, bool on);
void body_add_number(belfry_buffer *body, const char *name, uint64_t number);
void body_add_time(belfry_buffer *body, const char *name, int64_t time_ms);
void body_add_json(belfry_buffer *body, const char *name, const struct json *value);

#endif
