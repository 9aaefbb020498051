#include "http/log.h"

#include "base/json.h"
#include "base/timestamp.h"

#include <stdio.h>

belfry_buffer log_begin(const char *level, const char *message)
{
    belfry_buffer line = {0};
    buffer_append_text(&line, "{\"time\":\"");
    timestamp_append(&line, g_get_real_time() / G_TIME_SPAN_MILLISECOND);
    buffer_append_byte(&line, '"');
    log_add_text(&line, "level", level);
    log_add_text(&line, "message", message);
    return line;
}

void log_add_text(belfry_buffer *line, const char *name, const char *text)
{
    if (text != NULL) {
        g_autofree char *valid = g_utf8_make_valid(text, -1);
        buffer_printf(line, ",\"%s\":", name);
        json_append_string(line, slice_of(valid));
    }
}

void log_add_number(belfry_buffer *line, const char *name, uint64_t number)
{
    buffer_printf(line, ",\"%s\":", name);
    buffer_append_number(line, number);
}

void log_end(belfry_buffer *line)
{
    buffer_append_text(line, "}\n");
    (void)fwrite(line->data, 1, line->size, stderr);
    belfry_buffer_free(line);
}

void log_error(const belfry_error *error)
{
    belfry_buffer line = log_begin("error", error->message);
    log_add_text(&line, "code", belfry_status_code(error->status));
    log_end(&line);
}
