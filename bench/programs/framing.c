#include "framing.h"

#include <glib.h>
#include <stdint.h>
#include <stdlib.h>

static const char *find(struct slice text, struct slice wanted)
{
    return memmem(text.data, text.size, wanted.data, wanted.size);
}

static uint32_t read_word(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static enum frame whole_if(bool whole)
{
    return whole ? FRAME_WHOLE : FRAME_PARTIAL;
}

/* The size of the head, or 0 until it is whole. */
static size_t http_head_size(struct slice answer)
{
    const char *end = find(answer, SLICE("\r\n\r\n"));
    return end != NULL ? (size_t)(end - answer.data) + 4 : 0;
}

static bool http_succeeded(struct slice answer)
{
    return answer.data[strlen("HTTP/1.1 ")] == '2';
}

enum frame frame_http_head(struct slice answer)
{
    if (http_head_size(answer) == 0) {
        return FRAME_PARTIAL;
    }
    return http_succeeded(answer) ? FRAME_WHOLE : FRAME_FAILED;
}

static enum frame frame_http(struct slice answer)
{
    static const char length_header[] = "\nContent-Length:";
    static const char last_chunk[] = "\r\n0\r\n\r\n";
    struct slice head = {answer.data, http_head_size(answer)};
    if (head.size == 0) {
        return FRAME_PARTIAL;
    }
    const char *length = find(head, slice_of(length_header));
    bool whole = true;
    if (length != NULL) {
        whole = answer.size >= head.size + strtoull(length + strlen(length_header), NULL, 10);
    } else if (find(head, SLICE("chunked")) != NULL) {
        size_t size = strlen(last_chunk);
        whole = memcmp(answer.data + answer.size - size, last_chunk, size) == 0;
    }
    return whole && !http_succeeded(answer) ? FRAME_FAILED : whole_if(whole);
}

/* A value is a line that starts with its type; arrays and strings go on to give their size. */
static enum frame frame_redis(struct slice answer)
{
    size_t at = 0;
    for (long awaited = 1; awaited > 0; awaited--) {
        const char *line = answer.data + at;
        const char *end = at < answer.size ? memchr(line, '\n', answer.size - at) : NULL;
        if (end == NULL) {
            return FRAME_PARTIAL;
        }
        if (*line == '-') {
            return FRAME_FAILED;
        }
        long size = *line == '*' || *line == '$' ? strtol(line + 1, NULL, 10) : -1;
        at = (size_t)(end - answer.data) + 1;
        if (size >= 0 && *line == '*') {
            awaited += size;
        } else if (size >= 0) {
            at += (size_t)size + 2;
        }
    }
    return whole_if(at <= answer.size);
}

/* Messages of a type byte and a length, up to ReadyForQuery. */
static enum frame frame_postgres(struct slice answer)
{
    for (size_t at = 0; at + 5 <= answer.size;) {
        char type = answer.data[at];
        at += 1 + (size_t)GUINT32_FROM_BE(read_word(answer.data + at + 1));
        if (type == 'E' || type == 'Z') {
            return type == 'E' ? FRAME_FAILED : whole_if(at <= answer.size);
        }
    }
    return FRAME_PARTIAL;
}

/* Packets of a 24-bit length and a sequence number: a greeting, an OK, or rows up to an EOF. */
static enum frame frame_mariadb(struct slice answer)
{
    for (size_t at = 0; at + 5 <= answer.size;) {
        uint32_t header = GUINT32_FROM_LE(read_word(answer.data + at));
        uint8_t type = (uint8_t)answer.data[at + 4];
        bool last = type == 0xfe || (at == 0 && (type == 0 || header >> 24 == 0));
        at += 4 + (size_t)(header & 0xffffff);
        if (type == 0xff || last) {
            return type == 0xff ? FRAME_FAILED : whole_if(at <= answer.size);
        }
    }
    return FRAME_PARTIAL;
}

/* One message that starts with its length. A failure names its error first. */
static enum frame frame_mongodb(struct slice answer)
{
    if (answer.size < 4 || answer.size < GUINT32_FROM_LE(read_word(answer.data))) {
        return FRAME_PARTIAL;
    }
    struct slice start = {answer.data, MIN(answer.size, 64)};
    return find(start, SLICE("errmsg")) != NULL ? FRAME_FAILED : FRAME_WHOLE;
}

framing framing_find(const char *protocol)
{
    static const struct {
        const char *protocol;
        framing frame;
    } framings[] = {
        {"http", frame_http},       {"redis", frame_redis},     {"postgres", frame_postgres},
        {"mariadb", frame_mariadb}, {"mongodb", frame_mongodb},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(framings); i++) {
        if (strcmp(framings[i].protocol, protocol) == 0) {
            return framings[i].frame;
        }
    }
    return NULL;
}
