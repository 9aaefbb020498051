/* Appending to a belfry_buffer. Growth moves the bytes, so append nothing from the same buffer. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/slice.h"
#include "belfry.h"

#include <glib.h>

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(belfry_buffer, belfry_buffer_free)

void buffer_grow(belfry_buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes and returns where they go. The caller raises `size`. */
static inline char *buffer_reserve(belfry_buffer *buffer, size_t extra)
{
    if (buffer->data == NULL || buffer->capacity - buffer->size < extra) {
        buffer_grow(buffer, extra);
    }
    return buffer->data + buffer->size;
}

static inline void buffer_append(belfry_buffer *buffer, struct slice bytes)
{
    if (bytes.size > 0) {
        memcpy(buffer_reserve(buffer, bytes.size), bytes.data, bytes.size);
        buffer->size += bytes.size;
    }
}

static inline void buffer_append_text(belfry_buffer *buffer, const char *text)
{
    buffer_append(buffer, slice_of(text));
}

static inline void buffer_append_byte(belfry_buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

/* In decimal. */
void buffer_append_number(belfry_buffer *buffer, uint64_t number);

void buffer_printf(belfry_buffer *buffer, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Empties the buffer for reuse, and gives its memory back if it has grown large. */
void buffer_recycle(belfry_buffer *buffer);

/* What was appended since `size` was `start`. */
static inline struct slice buffer_since(const belfry_buffer *buffer, size_t start)
{
    return (struct slice){buffer->data != NULL ? buffer->data + start : "", buffer->size - start};
}

static inline struct slice buffer_slice(const belfry_buffer *buffer)
{
    return buffer_since(buffer, 0);
}

#endif
