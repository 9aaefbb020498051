#include "import/source.h"

#include "base/buffer.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define READ_BYTES MIB
#define UTF8_MARK "\xEF\xBB\xBF"
#define UTF8_BYTES_PER_BYTE 4 /* the most that converting gives */

struct source {
    gzFile file;
    uint64_t size_bytes; /* 0 if unknown */
    bool ended;
    GIConv converter;  /* NULL for UTF-8 */
    belfry_buffer raw; /* read, but not yet converted */
    belfry_buffer text;
    size_t offset; /* of the next line in `text` */
    char line_end;
    bool crlf;
    uint64_t line_number;
};

static bool starts_with(struct slice text, struct slice prefix)
{
    return text.size >= prefix.size && memcmp(text.data, prefix.data, prefix.size) == 0;
}

static belfry_status read_raw(struct source *source, belfry_error *error)
{
    int size = gzread(source->file, buffer_reserve(&source->raw, READ_BYTES), READ_BYTES);
    int code = Z_OK;
    gzerror(source->file, &code);
    if (code != Z_OK) {
        return FAIL(error, BELFRY_IO, "cannot be read: %s",
                    code == Z_ERRNO ? g_strerror(errno) : "the gzip data is damaged or cut short");
    }
    source->raw.size += (size_t)size;
    source->ended = (size_t)size < READ_BYTES;
    return BELFRY_OK;
}

static belfry_status convert_raw(struct source *source, belfry_error *error)
{
    if (source->converter == NULL) {
        buffer_append(&source->text, buffer_slice(&source->raw));
        source->raw.size = 0;
        return BELFRY_OK;
    }
    char *in = source->raw.data;
    size_t room = source->raw.size * UTF8_BYTES_PER_BYTE;
    char *out = buffer_reserve(&source->text, room);
    bool stuck = g_iconv(source->converter, &in, &source->raw.size, &out, &room) == (gsize)-1;
    if (stuck && (errno != EINVAL || source->ended)) {
        return FAIL(error, BELFRY_INVALID,
                    "the text after line %" PRIu64 " is not in its encoding: check --encoding",
                    source->line_number);
    }
    source->text.size = (size_t)(out - source->text.data);
    memmove(source->raw.data, in, source->raw.size);
    return BELFRY_OK;
}

static belfry_status choose_encoding(struct source *source, const char *encoding,
                                     belfry_error *error)
{
    struct slice start = buffer_slice(&source->raw);
    if (starts_with(start, SLICE("\xFF\xFE")) || starts_with(start, SLICE("\xFE\xFF"))) {
        encoding = encoding != NULL ? encoding : "UTF-16";
    }
    if (encoding == NULL || starts_with(start, SLICE(UTF8_MARK))) {
        return BELFRY_OK;
    }
    GIConv converter = g_iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        return FAIL(error, BELFRY_INVALID, "--encoding %s is unknown: see 'iconv -l'", encoding);
    }
    source->converter = converter;
    return BELFRY_OK;
}

/* The first line tells, so that a carriage return inside a cell of a Unix file is kept. */
static void choose_line_end(struct source *source)
{
    *buffer_reserve(&source->text, 1) = '\0';
    const char *end = source->text.data + strcspn(source->text.data, "\r\n");
    source->crlf = end[0] == '\r' && end[strspn(end, "\r")] == '\n';
    source->line_end = end[0] == '\r' && !source->crlf ? '\r' : '\n';
}

static belfry_status read_sample(struct source *source, const char *encoding, belfry_error *error)
{
    TRY(read_raw(source, error));
    TRY(choose_encoding(source, encoding, error));
    TRY(convert_raw(source, error));
    choose_line_end(source);
    source->offset = starts_with(buffer_slice(&source->text), SLICE(UTF8_MARK)) ? 3 : 0;
    return BELFRY_OK;
}

belfry_status source_open(const char *path, const char *encoding, struct source **source,
                          belfry_error *error)
{
    int descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat file;
    if (descriptor < 0 || fstat(descriptor, &file) != 0) {
        return FAIL(error, BELFRY_IO, "cannot be opened: %s", g_strerror(errno));
    }
    struct source *opened = g_new0(struct source, 1);
    opened->file = gzdopen(descriptor, "rb");
    opened->size_bytes = S_ISREG(file.st_mode) ? (uint64_t)file.st_size : 0;
    if (read_sample(opened, encoding, error) != BELFRY_OK) {
        source_free(opened);
        return error->status;
    }
    *source = opened;
    return BELFRY_OK;
}

void source_free(struct source *source)
{
    gzclose(source->file);
    if (source->converter != NULL) {
        g_iconv_close(source->converter);
    }
    belfry_buffer_free(&source->raw);
    belfry_buffer_free(&source->text);
    g_free(source);
}

struct slice source_sample(const struct source *source)
{
    return buffer_since(&source->text, source->offset);
}

char source_line_end(const struct source *source)
{
    return source->line_end;
}

static belfry_status read_more(struct source *source, belfry_error *error)
{
    struct slice rest = buffer_since(&source->text, source->offset);
    if (rest.size > LIMIT_ROW_BYTES) {
        return FAIL(error, BELFRY_TOO_LARGE, "line %" PRIu64 " is over the limit of %zu MiB",
                    source->line_number + 1, LIMIT_ROW_BYTES / MIB);
    }
    memmove(source->text.data, rest.data, rest.size);
    source->text.size = rest.size;
    source->offset = 0;
    TRY(read_raw(source, error));
    return convert_raw(source, error);
}

belfry_status source_read_line(struct source *source, struct slice *line, belfry_error *error)
{
    const char *end = NULL;
    for (;;) {
        *line = buffer_since(&source->text, source->offset);
        end = memchr(line->data, source->line_end, line->size);
        if (end != NULL || source->ended) {
            break;
        }
        TRY(read_more(source, error));
    }
    if (line->size == 0) {
        line->data = NULL;
        return BELFRY_OK;
    }
    line->size = end != NULL ? (size_t)(end - line->data) : line->size;
    source->offset += line->size + (end != NULL);
    source->line_number++;
    while (source->crlf && line->size > 0 && line->data[line->size - 1] == '\r') {
        line->size--;
    }
    if (starts_with(*line, SLICE(UTF8_MARK))) { /* where two files were joined */
        *line = (struct slice){line->data + 3, line->size - 3};
    }
    return BELFRY_OK;
}

uint64_t source_line_number(const struct source *source)
{
    return source->line_number;
}

double source_fraction(const struct source *source)
{
    return source->size_bytes > 0 ? (double)gzoffset(source->file) / (double)source->size_bytes
                                  : -1;
}

belfry_status source_check_text(struct slice line, uint64_t number, belfry_error *error)
{
    const char *broken = NULL;
    if (g_utf8_validate_len(line.data, line.size, &broken)) {
        return BELFRY_OK;
    }
    return FAIL(error, BELFRY_INVALID,
                "line %" PRIu64 ", character %ld: %s; save the file as \"CSV UTF-8\", or name its "
                "encoding, such as --encoding %s",
                number, g_utf8_strlen(line.data, broken - line.data) + 1,
                *broken == 0 ? "a NUL byte is no text" : "this is not UTF-8 text",
                *broken == 0 ? "UTF-16LE" : "windows-1252");
}
