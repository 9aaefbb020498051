/* Turns keys into ids, and marks into requests. One row may take several marks, or none. */
#include "import/marks.h"

#include "base/error.h"
#include "client/body.h"
#include "import/old_ids.h"

#include <inttypes.h>

#define REQUEST_BYTES (4 * MIB) /* a request takes no more marks once it has this much */
#define LIMIT_ROW_RANGES 1000

struct dispatch {
    struct delivery *delivery; /* NULL when validating: each key then stands for id 1 */
    const struct batch *batch;

    number_vector ids; /* of the batch's keys, in order; 0 for one that is unknown */
    size_t ids_taken;

    belfry_buffer body;   /* the request being written */
    number_vector owners; /* the item of each of its marks or keys */
    bool *matched;        /* for each item */
    size_t item;          /* the one being written */
};

static void dispatch_clear(struct dispatch *dispatch)
{
    VECTOR_FREE(&dispatch->ids);
    VECTOR_FREE(&dispatch->owners);
    belfry_buffer_free(&dispatch->body);
    g_free(dispatch->matched);
}

static void begin_request(struct dispatch *dispatch, const char *list)
{
    dispatch->owners.count = dispatch->body.size = 0;
    buffer_printf(&dispatch->body, "{\"%s\":[", list);
}

static belfry_status post_request(struct dispatch *dispatch, const char *path,
                                  const struct json **answer, belfry_error *error)
{
    buffer_append_text(&dispatch->body, "]}");
    return batch_post(dispatch->batch, dispatch->delivery->client, path,
                      buffer_slice(&dispatch->body), answer, error);
}

/* ---- Keys ---- */

static belfry_status flush_keys(struct dispatch *dispatch, belfry_error *error)
{
    const struct json *answer = NULL;
    if (dispatch->owners.count == 0) {
        return BELFRY_OK;
    }
    TRY(post_request(dispatch, "/v1/keys/resolve", &answer, error));
    const struct json *ids = answer_array(answer, "ids");
    if (ids->size != dispatch->owners.count) {
        return FAIL(error, BELFRY_IO, "the server did not answer for each key");
    }
    JSON_EACH_ITEM (item, ids) {
        uint64_t id = 0;
        VECTOR_PUSH(&dispatch->ids, json_unsigned(item, &id) ? id : 0);
    }
    begin_request(dispatch, "keys");
    return BELFRY_OK;
}

/* A valid mark has at most one of these. */
static const struct json *targets_of(const struct json *mark)
{
    const struct json *targets = json_member(mark, "ids");
    targets = targets != NULL ? targets : json_member(mark, "range");
    return targets != NULL ? targets : json_member(mark, "through");
}

static belfry_status resolve_keys(struct dispatch *dispatch, const struct json *marks,
                                  belfry_error *error)
{
    begin_request(dispatch, "keys");
    JSON_EACH_ITEM (mark, marks) {
        const struct json *targets = targets_of(mark);
        for (const struct json *at = targets; at != NULL && at < json_next(targets); at++) {
            if (at->type == JSON_STRING) {
                json_separate(&dispatch->body);
                json_append(&dispatch->body, at);
                VECTOR_PUSH(&dispatch->owners, 0);
            }
            if (dispatch->owners.count == LIMIT_BATCH) {
                TRY(flush_keys(dispatch, error));
            }
        }
    }
    return flush_keys(dispatch, error);
}

/* Appends an id, a key's id, or an array of them less unknown keys. Returns how many those were. */
static size_t append_ids(struct dispatch *dispatch, const struct json *targets)
{
    belfry_buffer *body = &dispatch->body;
    if (targets->type == JSON_ARRAY) {
        size_t unknown = 0;
        buffer_append_byte(body, '[');
        JSON_EACH_ITEM (target, targets) {
            size_t start = body->size;
            json_separate(body);
            if (append_ids(dispatch, target) > 0) {
                body->size = start;
                unknown++;
            }
        }
        buffer_append_byte(body, ']');
        return unknown;
    }
    if (targets->type != JSON_STRING) {
        json_append(body, targets);
        return 0;
    }
    uint64_t id = dispatch->delivery != NULL ? dispatch->ids.items[dispatch->ids_taken++] : 1;
    buffer_append_number(body, id);
    return id == 0;
}

/* ---- Marks ---- */

/* Appends the mark with ids for its keys, or with `range` in place of its own targets. */
static size_t append_mark(struct dispatch *dispatch, const struct json *mark, const uint64_t *range)
{
    belfry_buffer *body = &dispatch->body;
    size_t unknown = 0;
    json_separate(body);
    buffer_append_byte(body, '{');
    JSON_EACH_KEY (key, mark) {
        bool targets = TEXT_IS(json_text(key), "ids", "range", "through", "all");
        if (TEXT_IS(json_text(key), "old") || (targets && range != NULL)) {
            continue;
        }
        json_separate(body);
        json_append(body, key);
        buffer_append_byte(body, ':');
        if (targets) {
            unknown += append_ids(dispatch, key + 1);
        } else {
            json_append(body, key + 1);
        }
    }
    if (range != NULL) {
        buffer_printf(body, ",\"range\":[%" PRIu64 ",%" PRIu64 "]", range[0], range[1]);
    }
    buffer_append_byte(body, '}');
    return unknown;
}

belfry_status marks_validate(struct encoder *encoder, struct slice item, belfry_error *error)
{
    __attribute__((cleanup(dispatch_clear))) struct dispatch dispatch = {0};
    const struct json *mark = json_parse(&encoder->document, item, error);
    if (mark == NULL) {
        return error->status;
    }
    begin_request(&dispatch, "marks");
    append_mark(&dispatch, mark, NULL);
    buffer_append_text(&dispatch.body, "]}");
    if (kind_validate(BELFRY_MARK_BATCH, NULL, buffer_slice(&dispatch.body), error) != BELFRY_OK) {
        kind_take_index(error, "marks", &dispatch.item);
        return error->status;
    }
    return BELFRY_OK;
}

static belfry_status flush_marks(struct dispatch *dispatch, belfry_error *error)
{
    const struct json *answer = NULL;
    number_vector *owners = &dispatch->owners;
    if (owners->count == 0) {
        return BELFRY_OK;
    }
    TRY(post_request(dispatch, "/v1/marks", &answer, error));
    const struct json *unmatched = answer_array(answer, "unmatched");
    JSON_EACH_ITEM (item, unmatched) {
        uint64_t index = 0;
        if (json_unsigned(item, &index) && index < owners->count) {
            owners->items[index] = UINT64_MAX;
        }
    }
    for (size_t i = 0; i < owners->count; i++) {
        if (owners->items[i] != UINT64_MAX) {
            dispatch->matched[owners->items[i]] = true;
        }
    }
    begin_request(dispatch, "marks");
    return BELFRY_OK;
}

static belfry_status keep_mark(struct dispatch *dispatch, belfry_error *error)
{
    VECTOR_PUSH(&dispatch->owners, dispatch->item);
    bool full = dispatch->owners.count == LIMIT_BATCH || dispatch->body.size >= REQUEST_BYTES;
    return full ? flush_marks(dispatch, error) : BELFRY_OK;
}

/* Whether the mark is a range, or all through something, whose ends are old numeric ids. */
static bool read_old_span(const struct dispatch *dispatch, const struct json *mark,
                          uint64_t span[2])
{
    const struct json *range = json_member(mark, "range");
    const struct json *through = json_member(mark, "through");
    const struct json *ends[] = {range != NULL ? range + 1 : through,
                                 range != NULL ? range + 2 : through};
    uint64_t numbers[2];
    for (size_t i = 0; i < 2; i++) {
        if (ends[i] == NULL || ends[i]->type != JSON_STRING ||
            !old_id_parse(json_text(ends[i]), dispatch->delivery->key_prefix, &numbers[i])) {
            return false;
        }
    }
    span[0] = range != NULL ? MIN(numbers[0], numbers[1]) : 0;
    span[1] = MAX(numbers[0], numbers[1]);
    return true;
}

static belfry_status find_old_ids(struct dispatch *dispatch, struct old_ids **old_ids,
                                  belfry_error *error)
{
    struct delivery *delivery = dispatch->delivery;
    if (delivery->old_ids == NULL) {
        delivery->old_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, old_ids_free);
    }
    *old_ids = g_hash_table_lookup(delivery->old_ids, dispatch->batch->tenant);
    if (*old_ids == NULL) {
        TRY(old_ids_load(delivery->client, batch_tenant(dispatch->batch), delivery->key_prefix,
                         old_ids, error));
        g_hash_table_insert(delivery->old_ids, g_strdup(dispatch->batch->tenant), *old_ids);
    }
    return BELFRY_OK;
}

static belfry_status add_old_span(struct dispatch *dispatch, const struct json *mark,
                                  const uint64_t span[2], belfry_error *error)
{
    struct old_ids *old_ids = NULL;
    uint64_t range[2];
    size_t count = 0;
    TRY(find_old_ids(dispatch, &old_ids, error));
    for (uint64_t from = span[0]; old_ids_next_range(old_ids, &from, span[1], range);) {
        if (++count > LIMIT_ROW_RANGES) {
            dispatch->delivery->failed_line = dispatch->batch->items.items[dispatch->item].line;
            return FAIL(error, BELFRY_INVALID,
                        "these old ids lie in over %d pieces, as the notifications were not "
                        "imported in order: import them into a new store, with ORDER BY id",
                        LIMIT_ROW_RANGES);
        }
    }
    for (uint64_t from = span[0]; old_ids_next_range(old_ids, &from, span[1], range);) {
        append_mark(dispatch, mark, range);
        TRY(keep_mark(dispatch, error));
    }
    return BELFRY_OK;
}

static belfry_status add_item(struct dispatch *dispatch, const struct json *mark,
                              belfry_error *error)
{
    const struct json *listed = json_member(mark, "ids");
    size_t start = dispatch->body.size;
    size_t unknown = append_mark(dispatch, mark, NULL);
    uint64_t span[2];
    if ((unknown > 0 || answer_flag(mark, "old")) && read_old_span(dispatch, mark, span)) {
        dispatch->body.size = start;
        return add_old_span(dispatch, mark, span, error);
    }
    dispatch->delivery->report->unknown_keys += unknown;
    if (unknown > 0 && (listed == NULL || unknown == listed->size)) {
        dispatch->body.size = start;
        return BELFRY_OK;
    }
    return keep_mark(dispatch, error);
}

static void report_items(const struct dispatch *dispatch)
{
    struct import_report *report = dispatch->delivery->report;
    for (size_t i = 0; i < dispatch->item; i++) {
        if (!dispatch->matched[i] && report->unmatched < IMPORT_LINES_SHOWN) {
            report->unmatched_lines[report->unmatched] = dispatch->batch->items.items[i].line;
        }
        report->imported += dispatch->matched[i];
        report->unmatched += !dispatch->matched[i];
    }
}

static belfry_status send_marks(struct dispatch *dispatch, const struct json *marks,
                                belfry_error *error)
{
    belfry_status status = BELFRY_OK;
    TRY(resolve_keys(dispatch, marks, error));
    begin_request(dispatch, "marks");
    JSON_EACH_ITEM (mark, marks) {
        status = add_item(dispatch, mark, error);
        if (status != BELFRY_OK) {
            break;
        }
        dispatch->item++;
    }
    if (status == BELFRY_OK || dispatch->delivery->failed_line != 0) {
        TRY(flush_marks(dispatch, error));
        report_items(dispatch);
    }
    return status;
}

belfry_status marks_send(struct delivery *delivery, const struct batch *batch, belfry_error *error)
{
    struct json_document document = {0};
    struct dispatch dispatch = {delivery, batch, .matched = g_new0(bool, batch->items.count)};
    const struct json *marks = NULL;
    belfry_status status = batch_parse(batch, &document, &marks, error);
    if (status == BELFRY_OK) {
        status = send_marks(&dispatch, marks, error);
    }
    dispatch_clear(&dispatch);
    json_document_free(&document);
    return status;
}
