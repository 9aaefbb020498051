#include "fuzz/fuzz.h"

const struct target *target_named(const char *name)
{
#define TARGET_ADDRESS(name) &name##_target,
    static const struct target *const targets[] = {FUZZ_TARGETS(TARGET_ADDRESS)};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        if (g_strcmp0(targets[i]->name, name) == 0) {
            return targets[i];
        }
    }
    g_error("there is no fuzz target named %s", name != NULL ? name : "(nothing)");
}

void seed_bytes(const char *seed, belfry_buffer *bytes)
{
    for (; *seed != '\0'; seed++) {
        int byte = *seed == '\'' ? '"' : *seed;
        if (byte == '`') {
            byte = g_ascii_xdigit_value(seed[1]) * 16 + g_ascii_xdigit_value(seed[2]);
            seed += 2;
        }
        buffer_append_byte(bytes, (char)byte);
    }
}

char *input_string(struct slice input)
{
    return input.size > 0 ? g_strndup(input.data, strnlen(input.data, input.size)) : g_strdup("");
}

struct slice input_take(struct slice *input, char separator)
{
    const char *end = memchr(input->data, separator, input->size);
    struct slice taken = {input->data, end != NULL ? (size_t)(end - input->data) : input->size};
    size_t used = taken.size + (end != NULL);
    *input = (struct slice){input->data + used, input->size - used};
    return taken;
}

const struct json *expect_json(struct json_document *document, struct slice text)
{
    belfry_error error;
    const struct json *root = json_parse(document, text, &error);
    if (root == NULL) {
        g_error("%s: %.*s", error.message, SLICE_ARGS(text));
    }
    ASSERT(g_utf8_validate_len(text.data, text.size, NULL));
    return root;
}

void expect_refusal(const belfry_error *error)
{
    if (error->status != BELFRY_INVALID && error->status != BELFRY_TOO_LARGE &&
        error->status != BELFRY_NOT_FOUND && error->status != BELFRY_CONFLICT) {
        g_error("%s: %s", belfry_status_code(error->status), error->message);
    }
    ASSERT(error->message[0] != '\0' && strchr(error->message, '\n') == NULL);
    ASSERT(g_utf8_validate(error->message, -1, NULL));
}

bool json_same(const struct json *a, const struct json *b)
{
    if (a == NULL || b == NULL) {
        return a == b;
    }
    belfry_buffer left = {0};
    belfry_buffer right = {0};
    json_append(&left, a);
    json_append(&right, b);
    bool same = slice_equal(buffer_slice(&left), buffer_slice(&right));
    belfry_buffer_free(&left);
    belfry_buffer_free(&right);
    return same;
}
