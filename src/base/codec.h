/* The explicit encodings of everything that is stored or logged. */
#ifndef BASE_CODEC_H
#define BASE_CODEC_H

#include "base/buffer.h"

/* Seven bits a byte, lowest first; the top bit says that more follow. */
static inline char *write_varint(char *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) {
        *at++ = (char)(number | 0x80);
    }
    *at++ = (char)number;
    return at;
}

static inline size_t varint_bytes(uint64_t number)
{
    return (g_bit_storage(number) + 6) / 7;
}

static inline void put_varint(belfry_buffer *buffer, uint64_t number)
{
    const char *end = write_varint(buffer_reserve(buffer, varint_bytes(number)), number);
    buffer->size = (size_t)(end - buffer->data);
}

/* Zigzag, moved up by one so that INT64_MIN, the absent time, takes one byte. */
static inline void put_time(belfry_buffer *buffer, int64_t time_ms)
{
    put_varint(buffer, (((uint64_t)time_ms << 1) ^ (time_ms < 0 ? UINT64_MAX : 0)) + 1);
}

static inline void put_bytes(belfry_buffer *buffer, struct slice bytes)
{
    put_varint(buffer, bytes.size);
    buffer_append(buffer, bytes);
}

/* A section is bytes whose length, four bytes big-endian, is filled in afterwards. */
static inline size_t section_begin(belfry_buffer *buffer)
{
    buffer_reserve(buffer, 4);
    return buffer->size += 4;
}

static inline void write_be32(char *at, uint32_t number)
{
    number = GUINT32_TO_BE(number);
    memcpy(at, &number, sizeof number);
}

static inline void write_be64(char *at, uint64_t number)
{
    number = GUINT64_TO_BE(number);
    memcpy(at, &number, sizeof number);
}

static inline uint32_t read_be32(const char *at)
{
    uint32_t number = 0;
    memcpy(&number, at, sizeof number);
    return GUINT32_FROM_BE(number);
}

static inline uint64_t read_be64(const char *at)
{
    uint64_t number = 0;
    memcpy(&number, at, sizeof number);
    return GUINT64_FROM_BE(number);
}

static inline void section_end(belfry_buffer *buffer, size_t start)
{
    write_be32(buffer->data + start - 4, (uint32_t)(buffer->size - start));
}

/* Reads past the end give zeros and set `failed`, so a caller checks once, at the end. */
struct decoder {
    struct slice rest;
    bool failed;
};

static inline struct slice take_exactly(struct decoder *in, uint64_t size)
{
    if (size > in->rest.size) {
        *in = (struct decoder){SLICE(""), true};
        return SLICE("");
    }
    struct slice taken = {in->rest.data, size};
    if (size > 0) {
        in->rest = (struct slice){in->rest.data + size, in->rest.size - size};
    }
    return taken;
}

static inline uint64_t take_varint(struct decoder *in)
{
    uint64_t number = 0;
    for (size_t i = 0; i < in->rest.size && i < 10; i++) {
        unsigned char byte = (unsigned char)in->rest.data[i];
        number |= (uint64_t)(byte & 0x7F) << (7 * i);
        if (byte < 0x80) {
            take_exactly(in, i + 1);
            return number;
        }
    }
    *in = (struct decoder){SLICE(""), true};
    return 0;
}

static inline int64_t take_time(struct decoder *in)
{
    uint64_t zigzag = take_varint(in) - 1;
    return (int64_t)((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

static inline struct slice take_bytes(struct decoder *in)
{
    return take_exactly(in, take_varint(in));
}

static inline struct slice take_section(struct decoder *in)
{
    struct slice length = take_exactly(in, 4);
    return length.size == 4 ? take_exactly(in, read_be32(length.data)) : length;
}

static inline struct slice take_rest(struct decoder *in)
{
    return take_exactly(in, in->rest.size);
}

/* Whether everything was read, and nothing more. */
static inline bool decoder_done(const struct decoder *in)
{
    return !in->failed && in->rest.size == 0;
}

#endif
