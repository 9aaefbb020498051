#include "base/buffer.h"

#include "base/limits.h"

#define SMALLEST_BYTES 256
#define RECYCLED_BYTES (1 * MIB)

void buffer_grow(belfry_buffer *buffer, size_t extra)
{
    buffer->capacity = MAX(buffer->size + extra, MAX(buffer->capacity * 2, SMALLEST_BYTES));
    buffer->data = g_realloc(buffer->data, buffer->capacity);
}

void belfry_buffer_free(belfry_buffer *buffer)
{
    g_free(buffer->data);
    *buffer = (belfry_buffer){0};
}

void buffer_recycle(belfry_buffer *buffer)
{
    buffer->size = 0;
    if (buffer->capacity > RECYCLED_BYTES) {
        belfry_buffer_free(buffer);
    }
}

void buffer_append_number(belfry_buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    buffer_append(buffer, (struct slice){digits + first, sizeof digits - first});
}

void buffer_printf(belfry_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    buffer_append_text(buffer, text);
    g_free(text);
}
