#include "import/objects.h"

#include "base/error.h"

#include <inttypes.h>

/* Turns the parser's byte offset into a column. */
static belfry_status locate_syntax_error(struct slice line, uint64_t number, belfry_error *error)
{
    static const char lead[] = "not valid JSON at byte ";
    belfry_error cause = *error;
    TRY(source_check_text(line, number, error));
    if (!g_str_has_prefix(cause.message, lead)) {
        return FAIL(error, cause.status, "line %" PRIu64 ": %s", number, cause.message);
    }
    char *reason = NULL;
    size_t offset = g_ascii_strtoull(cause.message + strlen(lead), &reason, 10);
    bool unfinished = offset >= line.size && strstr(reason, "EOF") != NULL;
    return FAIL(error, cause.status, "line %" PRIu64 ", column %ld: not valid JSON%s", number,
                g_utf8_strlen(line.data, (gssize)MIN(offset, line.size)),
                unfinished ? ": the line ends early. Put each object on one line: 'jq -c .' does"
                           : reason);
}

static belfry_status parse_line(struct objects *objects, struct slice line, uint64_t number,
                                belfry_error *error)
{
    if (text_trimmed(line).data[0] == '[') {
        return FAIL(error, BELFRY_INVALID,
                    "line %" PRIu64 ": this is a JSON array, not an object a line: export it "
                    "without --jsonArray, or pass it through \"jq -c '.[]'\"",
                    number);
    }
    const struct json *root = objects->root = json_parse(&objects->document, line, error);
    if (root == NULL) {
        return locate_syntax_error(line, number, error);
    }
    const struct json *array = objects->unwind != NULL ? json_member(root, objects->unwind) : NULL;
    if (root->type != JSON_OBJECT || (array != NULL && array->type != JSON_ARRAY)) {
        return FAIL(error, BELFRY_INVALID, "line %" PRIu64 ": %s", number,
                    array != NULL ? "what --unwind names must be an array"
                                  : "each line must be a JSON object");
    }
    objects->array = array;
    objects->element = array != NULL ? array + 1 : NULL;
    return BELFRY_OK;
}

static belfry_status next_document(struct objects *objects, struct record *record,
                                   belfry_error *error)
{
    struct slice line;
    objects->array = NULL;
    do {
        TRY(source_read_line(objects->source, &line, error));
    } while (line.data != NULL && text_trimmed(line).size == 0);
    record->line = line.data != NULL ? source_line_number(objects->source) : 0;
    record->element = 0;
    record->faulty =
        line.data != NULL && parse_line(objects, line, record->line, error) != BELFRY_OK;
    return record->faulty ? error->status : BELFRY_OK;
}

static bool has_member(const struct json *object, struct slice name)
{
    JSON_EACH_KEY (key, object) {
        if (slice_equal(json_text(key), name)) {
            return true;
        }
    }
    return false;
}

/* An element's own members hide those of its document. */
static void add_members(struct objects *objects, struct record *record, const struct json *element)
{
    JSON_EACH_KEY (key, objects->root) {
        if (element == NULL ||
            (key + 1 != objects->array && !has_member(element, json_text(key)))) {
            VECTOR_PUSH(&record->cells, (struct cell){json_text(key), key + 1});
        }
    }
    if (element != NULL) {
        record->inherited = record->cells.count;
        JSON_EACH_KEY (key, element) {
            VECTOR_PUSH(&record->cells, (struct cell){json_text(key), key + 1});
        }
    }
}

static bool has_element(const struct objects *objects)
{
    return objects->array != NULL && objects->element < json_next(objects->array);
}

belfry_status objects_read(struct objects *objects, struct record *record, belfry_error *error)
{
    record->faulty = false;
    record->cells.count = record->inherited = 0;
    while (!has_element(objects)) {
        TRY(next_document(objects, record, error));
        if (objects->array == NULL) {
            break;
        }
    }
    if (record->line == 0) {
        return BELFRY_OK;
    }
    const struct json *element = objects->array != NULL ? objects->element : NULL;
    if (element != NULL) {
        objects->element = json_next(element);
        record->element++;
    }
    record->faulty =
        objects->root->size > LIMIT_COLUMNS ||
        (element != NULL && (element->type != JSON_OBJECT || element->size > LIMIT_COLUMNS));
    if (record->faulty) {
        return FAIL(error, BELFRY_INVALID,
                    "line %" PRIu64 ": each row must be an object of at most %d members",
                    record->line, LIMIT_COLUMNS);
    }
    add_members(objects, record, element);
    return BELFRY_OK;
}

void objects_clear(struct objects *objects)
{
    json_document_free(&objects->document);
}
