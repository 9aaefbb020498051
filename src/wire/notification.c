#include "base/hash.h"
#include "store/header.h"
#include "wire/parse.h"

/* An edit has the first four, in the order of the payload's pieces. */
enum { TITLE, BODY, URL, DATA, TO, TAGS, TIME, EXPIRES_AT, KEY, FIELD_COUNT };
static const char *const field_names[] = {"title", "body", "url",        "data", "to",
                                          "tags",  "time", "expires_at", "key",  NULL};

static size_t depth_of(const struct json *value)
{
    size_t deepest = 0;
    if (value->type < JSON_ARRAY) {
        return 0;
    }
    JSON_EACH_ITEM (item, value) {
        size_t depth = depth_of(item);
        deepest = MAX(deepest, depth);
    }
    return deepest + 1;
}

static void append_member(belfry_buffer *out, int field, const struct json *value)
{
    buffer_append_text(out, ",\"");
    buffer_append_text(out, field_names[field]);
    buffer_append_text(out, "\":");
    json_append(out, value);
}

/*
 * Appends one of the first four fields as a section, and adds its size to `bytes`. The other fields
 * are short and do not count, so that what an export adds cannot take a line over the limit.
 */
static belfry_status parse_piece(struct parse *parse, int field, const struct json *value,
                                 size_t *bytes)
{
    size_t start = section_begin(parse->out);
    if (field_given(value) || field == TITLE) {
        TRY(field_expect(parse, value, field_names[field],
                         field == DATA ? JSON_OBJECT : JSON_STRING));
        if (field == TITLE && value->size == 0) {
            return REFUSE(parse, "title must not be empty");
        }
        if (depth_of(value) > LIMIT_DATA_DEPTH) {
            return REFUSE(parse, "data is nested past the depth limit of %d", LIMIT_DATA_DEPTH);
        }
        append_member(parse->out, field, value);
    }
    section_end(parse->out, start);
    *bytes += parse->out->size - start;
    if (*bytes > LIMIT_NOTIFICATION_BYTES) {
        return FAIL(parse->error, BELFRY_TOO_LARGE,
                    "%s takes the notification over the limit of %zu MiB", field_names[field],
                    LIMIT_NOTIFICATION_BYTES / MIB);
    }
    return BELFRY_OK;
}

belfry_status parse_edit(struct parse *parse, const struct json *root)
{
    static const char *const names[] = {"title", "body", "url", "data", NULL};
    const struct json *fields[DATA + 1];
    size_t bytes = 1;
    TRY(fields_take(parse, root, names, fields));
    for (int field = TITLE; field <= DATA; field++) {
        put_varint(parse->out, fields[field] != NULL);
        if (fields[field] != NULL) {
            TRY(parse_piece(parse, field, fields[field], &bytes));
        }
    }
    return BELFRY_OK;
}

static belfry_status parse_key(struct parse *parse, const struct json *value, struct slice key)
{
    if (field_given(value)) {
        TRY(field_name(parse, value, "key"));
        if (key.size > 0 && !slice_equal(key, json_text(value))) {
            return REFUSE(parse, "key differs from the key in the path");
        }
        key = json_text(value);
    }
    size_t start = section_begin(parse->out);
    buffer_append(parse->out, key);
    section_end(parse->out, start);
    return BELFRY_OK;
}

/* Tags are shown in the order sent. */
static void append_last_piece(belfry_buffer *out, const struct json *tags, int64_t expires_ms)
{
    size_t start = section_begin(out);
    buffer_append_text(out, ",\"tags\":[");
    for (uint32_t i = 1; field_given(tags) && i <= tags->size; i++) {
        uint32_t first = 1;
        while (!slice_equal(json_text(tags + first), json_text(tags + i))) {
            first++;
        }
        if (first == i) {
            json_separate(out);
            json_append(out, tags + i);
        }
    }
    buffer_append_byte(out, ']');
    if (expires_ms != TIMESTAMP_NONE) {
        buffer_append_text(out, ",\"expires_at\":\"");
        timestamp_append(out, expires_ms);
        buffer_append_byte(out, '"');
    }
    section_end(out, start);
}

static uint64_t mix(uint64_t a, uint64_t b)
{
    char bytes[16];
    write_be64(bytes, a);
    write_be64(bytes + 8, b);
    return hash_stable((struct slice){bytes, sizeof bytes});
}

/* The order of an object's members does not count. */
static uint64_t value_fingerprint(const struct json *value)
{
    uint64_t hash = 0;
    if (value->type == JSON_OBJECT) {
        JSON_EACH_KEY (key, value) {
            hash += mix(hash_stable(json_text(key)), value_fingerprint(key + 1));
        }
    } else if (value->type == JSON_ARRAY) {
        JSON_EACH_ITEM (item, value) {
            hash = mix(hash, value_fingerprint(item));
        }
    } else if (value->type >= JSON_NUMBER) {
        hash = hash_stable(json_text(value));
    }
    return mix(hash, value->type);
}

/* Fingerprints are stored, so this is part of the format. */
static uint64_t fingerprint(struct slice sections, const struct draft *draft,
                            const struct json *data)
{
    struct decoder in = {sections};
    uint64_t hash = mix((uint64_t)draft->time_ms, (uint64_t)draft->expires_ms);
    hash = mix(hash, (draft->form & ~(unsigned)FORM_EXCEPT) << 1 | draft->has_rule);
    for (enum draft_section section = DRAFT_KEY; section < DRAFT_DATA; section++) {
        struct slice bytes = take_section(&in);
        uint64_t part = 0;
        if (section == DRAFT_USERS || section == DRAFT_EXCEPT) {
            for (struct slice name; names_next(&bytes, &name);) {
                part += hash_stable(name);
            }
        } else {
            part = hash_stable(bytes);
        }
        hash = mix(hash, part);
    }
    return field_given(data) ? mix(hash, value_fingerprint(data)) : hash;
}

belfry_status parse_notification(struct parse *parse, const struct json *object, struct slice key)
{
    const struct json *fields[FIELD_COUNT];
    struct draft draft = {0};
    size_t first = parse->out->size;
    TRY(fields_take(parse, object, field_names, fields));
    TRY(field_time(parse, fields[TIME], "time", &draft.time_ms));
    TRY(field_time(parse, fields[EXPIRES_AT], "expires_at", &draft.expires_ms));
    TRY(parse_key(parse, fields[KEY], key));
    TRY(parse_audience(parse, fields[TO], &draft));

    size_t start = section_begin(parse->out);
    TRY(field_name_set(parse, fields[TAGS], "tags", LIMIT_NOTIFICATION_TAGS, parse->out));
    section_end(parse->out, start);

    size_t bytes = 1;
    for (int field = TITLE; field <= DATA; field++) {
        TRY(parse_piece(parse, field, fields[field], &bytes));
    }
    append_last_piece(parse->out, fields[TAGS], draft.expires_ms);
    if (key.size > 0 || field_given(fields[KEY])) {
        draft.fingerprint = fingerprint(buffer_since(parse->out, first), &draft, fields[DATA]);
    }
    draft_finish(parse->out, &draft);
    return BELFRY_OK;
}

static belfry_status parse_batch_item(struct parse *parse, const struct json *object)
{
    return parse_notification(parse, object, SLICE(""));
}

belfry_status parse_notifications(struct parse *parse, const struct json *root)
{
    return parse_batch(parse, root, "notifications", parse_batch_item);
}
