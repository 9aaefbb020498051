#include "import/rule.h"

#include "base/error.h"
#include "import/value.h"

struct folded column_fold(struct slice name)
{
    struct folded folded;
    size_t size = 0;
    for (size_t i = 0; i < name.size && size + 1 < sizeof folded.text; i++) {
        if (g_ascii_isalnum(name.data[i]) || strchr(" _-.\"'`", name.data[i]) == NULL) {
            folded.text[size++] = g_ascii_tolower(name.data[i]);
        }
    }
    folded.text[size] = '\0';
    return folded;
}

static void add_reference(struct rule *rule, struct slice before, struct slice name)
{
    VECTOR_PUSH(&rule->references, (struct reference){before, name, column_fold(name), NO_CELL});
}

/* Braces around anything but a name are text, so that a template can be JSON. */
static void parse_template(struct rule *rule, const char *text)
{
    rule->json = (rule->field->traits & FIELD_JSON) && text[0] == '{' &&
                 text[1 + strspn(text + 1, " ")] == '"';
    for (const char *at = text; (at = strchr(at, '{')) != NULL; at++) {
        size_t size = strcspn(at + 1, "{}\"");
        if (size > 0 && at[size + 1] == '}') {
            add_reference(rule, (struct slice){text, (size_t)(at - text)},
                          (struct slice){at + 1, size});
            text = at + size + 2;
        }
    }
    rule->tail = slice_of(text);
}

static belfry_status find_field(struct rule *rule, struct slice name, const struct field *fields,
                                belfry_error *error)
{
    g_autoptr(GString) names = g_string_new("");
    for (const struct field *field = fields; field->name != NULL; field++) {
        if (slice_equal(name, slice_of(field->name))) {
            rule->field = field;
            return BELFRY_OK;
        }
        g_string_append_printf(names, "%s%s", field > fields ? ", " : "", field->name);
    }
    return FAIL(error, BELFRY_INVALID, "there is no field '%.*s'; the fields are %s",
                SLICE_ARGS(name), names->str);
}

belfry_status rule_parse(struct rule *rule, enum rule_type type, const char *text,
                         const struct field *fields, belfry_error *error)
{
    rule->type = type;
    if (type == RULE_IGNORE) {
        add_reference(rule, SLICE(""), slice_of(text));
        return BELFRY_OK;
    }
    const char *equals = strchr(text, '=');
    if (equals == NULL || !g_utf8_validate(text, -1, NULL)) {
        return FAIL(error, BELFRY_INVALID, "'%s' must be %s", text,
                    type == RULE_MAP ? "--map FIELD=COLUMN" : "--set FIELD=TEMPLATE");
    }
    TRY(find_field(rule, (struct slice){text, (size_t)(equals - text)}, fields, error));
    if (type == RULE_MAP) {
        add_reference(rule, SLICE(""), slice_of(equals + 1));
    } else {
        parse_template(rule, equals + 1);
    }
    return BELFRY_OK;
}

void rule_clear(struct rule *rule)
{
    VECTOR_FREE(&rule->references);
    belfry_buffer_free(&rule->text);
}

struct value value_of_cell(const struct field *field, const struct record *record, size_t cell)
{
    const struct json *json = cell != NO_CELL ? record->cells.items[cell].value : NULL;
    return (struct value){field->name, json != NULL && json->type != JSON_NULL ? json : NULL,
                          record->tabular, cell < record->inherited};
}

static belfry_status append_column(struct rule *rule, const struct value *value,
                                   belfry_error *error)
{
    struct slice text;
    TRY(value_read_name(value, &text, error));
    if (!rule->json) {
        buffer_append(&rule->text, text);
        return BELFRY_OK;
    }
    /* Escaped, and without the quotes, which the template has. */
    size_t start = rule->text.size;
    json_append_string(&rule->text, text);
    rule->text.size -= 2;
    memmove(rule->text.data + start, rule->text.data + start + 1, rule->text.size - start);
    return BELFRY_OK;
}

/* What a column holds stays text: only a constant or a JSON template is parsed or split. */
static belfry_status fill_template(struct rule *rule, const struct record *record,
                                   belfry_error *error)
{
    const struct field *field = rule->field;
    size_t empty = 0;
    bool inherited = record->element > 0;
    rule->text.size = 0;
    for (size_t i = 0; i < rule->references.count; i++) {
        const struct reference *reference = &rule->references.items[i];
        struct value value = value_of_cell(field, record, reference->cell);
        buffer_append(&rule->text, reference->before);
        inherited = inherited && value.inherited;
        if (value.json != NULL) {
            TRY(append_column(rule, &value, error));
        } else if (field->traits & FIELD_AUDIENCE) {
            return FAIL(error, BELFRY_INVALID, "%s needs the column '%.*s', which is empty here",
                        field->name, SLICE_ARGS(reference->name));
        } else {
            empty++;
        }
    }
    buffer_append(&rule->text, rule->tail);
    struct slice text = buffer_slice(&rule->text);
    bool absent = text.size == 0 || (empty > 0 && empty == rule->references.count);
    rule->string = (struct json){.text = text.data, .size = text.size, .type = JSON_STRING};
    rule->value = (struct value){field->name, absent ? NULL : &rule->string,
                                 rule->json || rule->references.count == 0, inherited};
    return BELFRY_OK;
}

belfry_status rule_evaluate(struct rule *rule, const struct record *record, belfry_error *error)
{
    if (rule->type == RULE_SET) {
        return fill_template(rule, record, error);
    }
    rule->value = value_of_cell(rule->field, record, rule->references.items[0].cell);
    return BELFRY_OK;
}
