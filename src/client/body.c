#include "client/body.h"

void body_add_name(belfry_buffer *body, const char *name)
{
    json_separate(body);
    buffer_append_byte(body, '"');
    buffer_append_text(body, name);
    buffer_append(body, SLICE("\":"));
}

void body_add_text(belfry_buffer *body, const char *name, const char *text)
{
    if (text != NULL) {
        body_add_name(body, name);
        json_append_string(body, slice_of(text));
    }
}

void body_add_list(belfry_buffer *body, const char *name, const char *const *texts)
{
    if (texts == NULL) {
        return;
    }
    body_add_name(body, name);
    buffer_append_byte(body, '[');
    for (; *texts != NULL; texts++) {
        json_separate(body);
        json_append_string(body, slice_of(*texts));
    }
    buffer_append_byte(body, ']');
}

void body_add_flag(belfry_buffer *body, const char *name, bool on)
{
    body_add_json(body, name, on ? &(struct json){.type = JSON_TRUE} : NULL);
}

void body_add_number(belfry_buffer *body, const char *name, uint64_t number)
{
    if (number > 0) {
        body_add_name(body, name);
        buffer_append_number(body, number);
    }
}

void body_add_time(belfry_buffer *body, const char *name, int64_t time_ms)
{
    if (time_ms != TIMESTAMP_NONE) {
        body_add_name(body, name);
        buffer_append_byte(body, '"');
        timestamp_append(body, time_ms);
        buffer_append_byte(body, '"');
    }
}

void body_add_json(belfry_buffer *body, const char *name, const struct json *value)
{
    if (value != NULL) {
        body_add_name(body, name);
        json_append(body, value);
    }
}
