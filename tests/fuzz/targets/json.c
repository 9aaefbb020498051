/* JSON that is accepted is written back as one line that holds the same values. */
#include "fuzz/fuzz.h"

static void expect_same_values(const struct json *a, const struct json *b)
{
    ASSERT(json_next(a) - a == json_next(b) - b);
    for (const struct json *end = json_next(a); a < end; a++, b++) {
        ASSERT(a->type == b->type && a->size == b->size);
        if (a->type == JSON_NUMBER || a->type == JSON_STRING) {
            ASSERT(slice_equal(json_text(a), json_text(b)));
        }
    }
}

static void run(struct slice input)
{
    struct json_document first = {0};
    struct json_document second = {0};
    belfry_buffer written = {0};
    belfry_error error;
    const struct json *root = json_parse(&first, input, &error);
    if (root == NULL) {
        expect_refusal(&error);
    } else {
        json_append(&written, root);
        ASSERT(memchr(written.data, '\n', written.size) == NULL);
        expect_same_values(root, expect_json(&second, buffer_slice(&written)));
    }
    json_document_free(&first);
    json_document_free(&second);
    belfry_buffer_free(&written);
}

static const char *const seeds[] = {
    "{'a':[1,-2.50e+3,true,false,null],'b':{'c':{}},'':[[],[[]]]}",
    "['\\u00e9\\ud83d\\ude00\\u0000\\n\\\\\\/\\'', '`C3`A9`F0`9F`98`80', '\\ud800x']",
    " 18446744073709551616 ", NULL};

const struct target json_target = {"json", run, seeds, 10000};
