#include "wire/parse.h"

/* A user's own mark has the fields before USER. */
enum { SET, IDS, RANGE, ALL, THROUGH, TAGS, USER, HIDDEN, FIELD_COUNT };

static belfry_status parse_flags(struct parse *parse, const struct json *set,
                                 struct flag_change *change)
{
    static const char *const names[] = {"read", "seen", "archived", "deleted", NULL};
    const struct json *flags[4];
    TRY(fields_take(parse, set, names, flags));
    for (unsigned bit = 0; bit < G_N_ELEMENTS(flags); bit++) {
        bool value = false;
        TRY(field_boolean(parse, flags[bit], names[bit], &value));
        change->mask |= (unsigned)field_given(flags[bit]) << bit;
        change->value |= (unsigned)value << bit;
    }
    unsigned unset = change->mask & ~(unsigned)change->value;
    if ((unset & FLAG_DELETED) != 0) {
        return REFUSE(parse, "deleted cannot be unset");
    }
    if ((change->value & FLAG_READ) != 0) {
        if ((unset & FLAG_SEEN) != 0) {
            return REFUSE(parse, "seen cannot be false while read is true");
        }
        change->mask |= FLAG_SEEN;
        change->value |= FLAG_SEEN;
    }
    return BELFRY_OK;
}

static belfry_status parse_set(struct parse *parse, const struct json *set,
                               struct flag_change *change)
{
    TRY(field_expect(parse, set, "set", JSON_OBJECT));
    if (parse_flags(parse, set, change) != BELFRY_OK) {
        return error_prefix(parse->error, "set.");
    }
    return change->mask != 0
               ? BELFRY_OK
               : REFUSE(parse, "set must hold at least one of read, seen, archived and deleted");
}

/* No id past the last possible one was given out, so the two are alike. */
static belfry_status parse_id(struct parse *parse, const struct json *value, const char *field,
                              uint64_t *id)
{
    if (!json_unsigned(value, id)) {
        return REFUSE(parse, "%s takes ids: whole numbers that are not negative", field);
    }
    *id = MIN(*id, ID_END - 1);
    return BELFRY_OK;
}

static belfry_status parse_ids(struct parse *parse, const struct json *array, belfry_buffer *out)
{
    TRY(field_array(parse, array, "ids", LIMIT_BATCH));
    number_vector ids = {0};
    belfry_status status = BELFRY_OK;
    for (uint32_t i = 1; i <= array->size && status == BELFRY_OK; i++) {
        uint64_t id = 0;
        status = parse_id(parse, array + i, "ids", &id);
        if (id > 0) {
            VECTOR_PUSH(&ids, id);
        }
    }
    numbers_sort(&ids);
    for (uint32_t i = 0; i < ids.count; i++) {
        put_varint(out, ids.items[i] - (i > 0 ? ids.items[i - 1] : 0));
    }
    VECTOR_FREE(&ids);
    return status;
}

static belfry_status parse_range(struct parse *parse, const struct json *range, struct mark *mark)
{
    uint64_t ends[2] = {0};
    if (range->type != JSON_ARRAY || range->size != 2) {
        return REFUSE(parse, "range must be an array of two ids");
    }
    TRY(parse_id(parse, range + 1, "range", &ends[0]));
    TRY(parse_id(parse, range + 2, "range", &ends[1]));
    mark->first = MIN(ends[0], ends[1]);
    mark->last = MAX(ends[0], ends[1]);
    return BELFRY_OK;
}

/* Listed ids go to the end of `parse->scratch`. */
static belfry_status parse_target(struct parse *parse, const struct json *const *fields,
                                  struct mark *mark)
{
    bool all = false;
    TRY(field_boolean(parse, fields[ALL], "all", &all));
    mark->listed = field_given(fields[IDS]);
    if (mark->listed + field_given(fields[RANGE]) + all != 1) {
        return REFUSE(parse, "ids, range or \"all\": true is required, and only one of them");
    }
    if (field_given(fields[THROUGH])) {
        return all ? parse_id(parse, fields[THROUGH], "through", &mark->last)
                   : REFUSE(parse, "through goes only with \"all\": true");
    }
    if (all) {
        mark->last = ID_END - 1;
        return (mark->change.value & FLAG_DELETED) == 0
                   ? BELFRY_OK
                   : REFUSE(parse, "through is required to delete all");
    }
    return mark->listed ? parse_ids(parse, fields[IDS], &parse->scratch)
                        : parse_range(parse, fields[RANGE], mark);
}

static belfry_status parse_fields(struct parse *parse, const struct json *const *fields,
                                  struct slice user)
{
    struct mark mark = {0};
    parse->scratch.size = 0;
    TRY(parse_set(parse, fields[SET], &mark.change));
    TRY(field_name_set(parse, fields[TAGS], "tags", LIMIT_TENANT_TAGS, &parse->scratch));
    size_t tag_bytes = parse->scratch.size;
    if (field_given(fields[TAGS]) && tag_bytes == 0) {
        return REFUSE(parse, "tags must not be empty");
    }
    TRY(parse_target(parse, fields, &mark));
    TRY(field_boolean(parse, fields[HIDDEN], "hidden", &mark.hidden));
    if (mark.hidden && (!mark.listed || tag_bytes > 0)) {
        return REFUSE(parse, "hidden goes only with ids, and without tags");
    }
    mark.tags = (struct slice){parse->scratch.data, tag_bytes};
    mark.ids = buffer_since(&parse->scratch, tag_bytes);
    user_mark_encode(parse->out, &(struct user_mark){user, mark});
    return BELFRY_OK;
}

belfry_status parse_mark(struct parse *parse, const struct json *root, struct slice user)
{
    static const char *const names[] = {"set", "ids", "range", "all", "through", "tags", NULL};
    const struct json *fields[FIELD_COUNT] = {0};
    TRY(fields_take(parse, root, names, fields));
    return parse_fields(parse, fields, user);
}

static belfry_status parse_batch_item(struct parse *parse, const struct json *object)
{
    static const char *const names[] = {"set",  "ids",  "range",  "all", "through",
                                        "tags", "user", "hidden", NULL};
    const struct json *fields[FIELD_COUNT];
    TRY(fields_take(parse, object, names, fields));
    TRY(field_name(parse, fields[USER], "user"));
    return parse_fields(parse, fields, json_text(fields[USER]));
}

belfry_status parse_marks(struct parse *parse, const struct json *root)
{
    return parse_batch(parse, root, "marks", parse_batch_item);
}
