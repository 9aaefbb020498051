#include "base/json.h"

#include "base/error.h"
#include "base/limits.h"

#include <yajl/yajl_parse.h>

struct parser {
    struct json_document *document;
    struct slice input;
    uint32_t open[LIMIT_JSON_DEPTH]; /* the containers that have not ended */
    size_t depth;
    bool escapes;
};

static int add_value(struct parser *parser, struct json value)
{
    if (parser->depth > 0) {
        parser->document->values.items[parser->open[parser->depth - 1]].size++;
    }
    VECTOR_PUSH(&parser->document->values, value);
    return 1;
}

/* YAJL points into the input where it can, and otherwise into a buffer that it reuses. */
static int add_text(struct parser *parser, enum json_type type, const char *text, size_t size)
{
    bool plain = (uintptr_t)text - (uintptr_t)parser->input.data < parser->input.size;
    if (!plain) {
        struct json_document *document = parser->document;
        if (document->unescaped == NULL) {
            document->unescaped = g_string_chunk_new(KIB);
        }
        text = g_string_chunk_insert_len(document->unescaped, text, (gssize)size);
        parser->escapes = true;
    }
    return add_value(parser,
                     (struct json){.text = text, .size = size, .type = type, .plain = plain});
}

static int on_null(void *parser)
{
    return add_value(parser, (struct json){.type = JSON_NULL});
}

static int on_boolean(void *parser, int value)
{
    return add_value(parser, (struct json){.type = value ? JSON_TRUE : JSON_FALSE});
}

static int on_number(void *parser, const char *text, size_t size)
{
    return add_text(parser, JSON_NUMBER, text, size);
}

static int on_string(void *parser, const unsigned char *text, size_t size)
{
    return add_text(parser, JSON_STRING, (const char *)text, size);
}

static int open_container(struct parser *parser, enum json_type type)
{
    if (parser->depth == LIMIT_JSON_DEPTH) {
        return 0;
    }
    add_value(parser, (struct json){.type = type});
    parser->open[parser->depth++] = parser->document->values.count - 1;
    return 1;
}

static int on_object(void *parser)
{
    return open_container(parser, JSON_OBJECT);
}

static int on_array(void *parser)
{
    return open_container(parser, JSON_ARRAY);
}

static int on_end(void *context)
{
    struct parser *parser = context;
    uint32_t index = parser->open[--parser->depth];
    struct json *container = &parser->document->values.items[index];
    container->extent = parser->document->values.count - index;
    if (container->type == JSON_OBJECT) {
        container->size /= 2;
    }
    return 1;
}

/* YAJL turns half a surrogate pair into other text without a word. `text` is valid JSON. */
static bool has_lone_surrogate(struct slice text)
{
    const char *end = text.data + text.size;
    const char *low_expected = NULL;
    for (const char *at = text.data; (at = memchr(at, '\\', (size_t)(end - at))) != NULL; at += 2) {
        int third = at[1] == 'u' && g_ascii_tolower(at[2]) == 'd' ? g_ascii_xdigit_value(at[3]) : 0;
        if (third >= 0xC ? at != low_expected : low_expected != NULL) {
            return true;
        }
        low_expected = third >= 0x8 && third < 0xC ? at + 6 : NULL;
    }
    return low_expected != NULL;
}

/* YAJL does not notice a failed allocation, so it gets GLib's, which end the process. */
static void *allocate(G_GNUC_UNUSED void *context, size_t size)
{
    return g_malloc(size);
}

static void *reallocate(G_GNUC_UNUSED void *context, void *block, size_t size)
{
    return g_realloc(block, size);
}

static void deallocate(G_GNUC_UNUSED void *context, void *block)
{
    g_free(block);
}

/* YAJL's own check lets a string that never ends follow the value. */
static belfry_status expect_end(struct slice text, size_t offset, belfry_error *error)
{
    while (offset < text.size && g_ascii_isspace(text.data[offset])) {
        offset++;
    }
    return offset == text.size ? BELFRY_OK
                               : FAIL(error, BELFRY_INVALID,
                                      "not valid JSON at byte %zu: more follows the value", offset);
}

static belfry_status run_parser(struct parser *parser, belfry_error *error)
{
    static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,      NULL,
                                             on_number, on_string,  on_object, on_string,
                                             on_end,    on_array,   on_end};
    static yajl_alloc_funcs allocator = {allocate, reallocate, deallocate};
    yajl_handle handle = yajl_alloc(&callbacks, &allocator, parser);
    yajl_config(handle, yajl_dont_validate_strings, 1);
    yajl_config(handle, yajl_allow_trailing_garbage, 1);
    yajl_status status =
        yajl_parse(handle, (const unsigned char *)parser->input.data, parser->input.size);
    size_t offset = yajl_get_bytes_consumed(handle);
    if (status == yajl_status_ok && (parser->depth > 0 || parser->document->values.count == 0)) {
        status = yajl_complete_parse(handle);
    }
    if (status == yajl_status_client_canceled) {
        error_set(error, BELFRY_INVALID,
                  "the JSON is nested too deeply: the depth limit is %d for data and %d for a "
                  "match rule",
                  LIMIT_DATA_DEPTH, LIMIT_RULE_DEPTH);
    } else if (status != yajl_status_ok) {
        unsigned char *reason = yajl_get_error(handle, 0, NULL, 0);
        error_set(error, BELFRY_INVALID, "not valid JSON at byte %zu: %s", offset,
                  g_strchomp((char *)reason));
        yajl_free_error(handle, reason);
    }
    yajl_free(handle);
    return status == yajl_status_ok ? expect_end(parser->input, offset, error) : BELFRY_INVALID;
}

/* GLib validates byte by byte, which would be a quarter of parsing. Most text is ASCII. */
static size_t ascii_blocks_bytes(struct slice text)
{
    size_t size = 0;
    for (uint64_t block = 0; size + sizeof block <= text.size; size += sizeof block) {
        memcpy(&block, text.data + size, sizeof block);
        if ((block & 0x8080808080808080) != 0) {
            break;
        }
    }
    return size;
}

static belfry_status parse_document(struct parser *parser, belfry_error *error)
{
    struct slice text = parser->input;
    const char *broken = NULL;
    if (text.size == 0) {
        return FAIL(error, BELFRY_INVALID, "not valid JSON: the body is empty");
    }
    if (text.size > LIMIT_BODY_BYTES) {
        return FAIL(error, BELFRY_TOO_LARGE, "the body is over the limit of %zu MiB",
                    LIMIT_BODY_BYTES / MIB);
    }
    size_t ascii = ascii_blocks_bytes(text);
    if (!g_utf8_validate_len(text.data + ascii, text.size - ascii, &broken)) {
        return FAIL(error, BELFRY_INVALID, "not valid JSON at byte %td: not UTF-8 text",
                    broken - text.data);
    }
    VECTOR_RESERVE(&parser->document->values, 32);
    TRY(run_parser(parser, error));
    if (parser->escapes && has_lone_surrogate(text)) {
        return FAIL(error, BELFRY_INVALID, "not valid JSON: a \\u escape is half a surrogate pair");
    }
    return BELFRY_OK;
}

const struct json *json_parse(struct json_document *document, struct slice text,
                              belfry_error *error)
{
    struct parser parser = {.document = document, .input = text};
    document->values.count = 0;
    if (document->unescaped != NULL) {
        g_string_chunk_clear(document->unescaped);
    }
    return parse_document(&parser, error) == BELFRY_OK ? document->values.items : NULL;
}

void json_document_free(struct json_document *document)
{
    VECTOR_FREE(&document->values);
    g_clear_pointer(&document->unescaped, g_string_chunk_free);
}

const struct json *json_member(const struct json *object, const char *name)
{
    if (object == NULL || object->type != JSON_OBJECT) {
        return NULL;
    }
    JSON_EACH_KEY (key, object) {
        if (slice_equal(json_text(key), slice_of(name))) {
            return key[1].type != JSON_NULL ? key + 1 : NULL;
        }
    }
    return NULL;
}

bool json_unsigned(const struct json *value, uint64_t *number)
{
    if (value == NULL || value->type != JSON_NUMBER) {
        return false;
    }
    *number = 0;
    for (size_t i = 0; i < value->size; i++) {
        if (!g_ascii_isdigit(value->text[i]) || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, value->text[i] - '0', number)) {
            return false;
        }
    }
    return true;
}

static void append_escape(belfry_buffer *buffer, unsigned char byte)
{
    static const char escaped[] = "\"\\\n\r\t\b\f";
    static const char letters[] = "\"\\nrtbf";
    static const char hex[] = "0123456789abcdef";
    const char *found = memchr(escaped, byte, sizeof escaped - 1);
    buffer_append_byte(buffer, '\\');
    if (found != NULL) {
        buffer_append_byte(buffer, letters[found - escaped]);
    } else {
        char code[] = {'u', '0', '0', hex[byte >> 4], hex[byte & 15]};
        buffer_append(buffer, (struct slice){code, sizeof code});
    }
}

void json_append_string(belfry_buffer *buffer, struct slice text)
{
    size_t copied = 0;
    buffer_append_byte(buffer, '"');
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte < 0x20 || byte == '"' || byte == '\\') {
            buffer_append(buffer, (struct slice){text.data + copied, i - copied});
            append_escape(buffer, byte);
            copied = i + 1;
        }
    }
    if (copied < text.size) {
        buffer_append(buffer, (struct slice){text.data + copied, text.size - copied});
    }
    buffer_append_byte(buffer, '"');
}

static void append_container(belfry_buffer *buffer, const struct json *container)
{
    bool object = container->type == JSON_OBJECT;
    size_t index = 0;
    buffer_append_byte(buffer, object ? '{' : '[');
    JSON_EACH_ITEM (item, container) {
        if (index > 0) {
            buffer_append_byte(buffer, object && index % 2 == 1 ? ':' : ',');
        }
        json_append(buffer, item);
        index++;
    }
    buffer_append_byte(buffer, object ? '}' : ']');
}

void json_append(belfry_buffer *buffer, const struct json *value)
{
    static const char *const words[] = {"null", "false", "true"};
    if (value->type >= JSON_ARRAY) {
        append_container(buffer, value);
    } else if (value->type == JSON_NUMBER) {
        buffer_append(buffer, json_text(value));
    } else if (value->type != JSON_STRING) {
        buffer_append_text(buffer, words[value->type]);
    } else if (value->plain) {
        buffer_append_byte(buffer, '"');
        buffer_append(buffer, json_text(value));
        buffer_append_byte(buffer, '"');
    } else {
        json_append_string(buffer, json_text(value));
    }
}
