#include "import/mapping.h"

#include "base/error.h"
#include "import/rule.h"

#include <inttypes.h>

#define DATA_PREFIX "data."

enum rank { RANK_NONE, RANK_ALIAS, RANK_NAME };

enum use {
    USE_NONE,
    USE_TEMPLATE, /* a template quotes it; it may still give a field, or go into `data` */
    USE_TAKEN,
    USE_DATA
};

struct column {
    struct slice name; /* owned */
    enum use use;
};

struct mapping {
    const struct field *fields;
    bool has_data;
    const char *rest;
    VECTOR(struct rule) rules;

    /* Worked out again whenever a record has other columns than the one before. */
    bool bound;
    bool tabular;
    VECTOR(struct column) columns;
    size_t cells[FIELDS_MAX]; /* the column that gives each field by its name, or NO_CELL */

    struct value values[FIELDS_MAX];
    struct row row;
};

static bool is_ruled(const struct mapping *mapping, const struct field *field)
{
    for (size_t i = 0; i < mapping->rules.count; i++) {
        if (mapping->rules.items[i].field == field) {
            return !(field->traits & FIELD_LIST);
        }
    }
    return false;
}

static belfry_status add_rules(struct mapping *mapping, enum rule_type type,
                               const char *const *texts, belfry_error *error)
{
    for (; texts != NULL && *texts != NULL; texts++) {
        struct rule rule = {0};
        belfry_status status = rule_parse(&rule, type, *texts, mapping->fields, error);
        if (status == BELFRY_OK && rule.field != NULL && is_ruled(mapping, rule.field)) {
            status = FAIL(error, BELFRY_INVALID, "two flags give the field %s", rule.field->name);
        }
        VECTOR_PUSH(&mapping->rules, rule);
        TRY(status);
    }
    return BELFRY_OK;
}

static belfry_status configure(struct mapping *mapping, const struct import_options *options,
                               belfry_error *error)
{
    for (const struct field *field = mapping->fields; field->name != NULL; field++) {
        mapping->has_data = mapping->has_data || strcmp(field->name, "data") == 0;
    }
    if (g_strcmp0(mapping->rest, "data") == 0 && !mapping->has_data) {
        return FAIL(error, BELFRY_INVALID, "--rest data is for notifications");
    }
    TRY(add_rules(mapping, RULE_MAP, options->maps, error));
    TRY(add_rules(mapping, RULE_SET, options->sets, error));
    return add_rules(mapping, RULE_IGNORE, options->ignores, error);
}

belfry_status mapping_new(const struct field *fields, const struct import_options *options,
                          struct mapping **mapping, belfry_error *error)
{
    struct mapping *made = g_new0(struct mapping, 1);
    made->fields = fields;
    made->rest = options->rest;
    if (configure(made, options, error) != BELFRY_OK) {
        mapping_free(made);
        return error->status;
    }
    *mapping = made;
    return BELFRY_OK;
}

static void forget_columns(struct mapping *mapping)
{
    while (mapping->columns.count > 0) {
        g_free((char *)mapping->columns.items[--mapping->columns.count].name.data);
    }
    for (size_t i = 0; i < FIELDS_MAX; i++) {
        mapping->cells[i] = NO_CELL;
    }
    mapping->bound = false;
}

void mapping_free(struct mapping *mapping)
{
    for (size_t i = 0; i < mapping->rules.count; i++) {
        rule_clear(&mapping->rules.items[i]);
    }
    forget_columns(mapping);
    VECTOR_FREE(&mapping->rules);
    VECTOR_FREE(&mapping->columns);
    VECTOR_FREE(&mapping->row.rest);
    g_free(mapping);
}

static enum rank find_field(const struct mapping *mapping, struct slice name, size_t *index)
{
    struct folded folded = column_fold(name);
    char word[sizeof folded.text + 2];
    stpcpy(stpcpy(stpcpy(word, " "), folded.text), " ");
    for (*index = 0; mapping->fields[*index].name != NULL; ++*index) {
        const struct field *field = &mapping->fields[*index];
        if (field->name[0] == folded.text[0] &&
            strcmp(column_fold(slice_of(field->name)).text, folded.text) == 0) {
            return RANK_NAME;
        }
        if (field->aliases != NULL && strstr(field->aliases, word) != NULL) {
            return RANK_ALIAS;
        }
    }
    return RANK_NONE;
}

#define EACH_REFERENCE(rule, reference, mapping)                                                   \
    for (struct rule *rule = (mapping)->rules.items;                                               \
         rule != NULL && rule < (mapping)->rules.items + (mapping)->rules.count; rule++)           \
        for (struct reference *reference = rule->references.items;                                 \
             reference != NULL && reference < rule->references.items + rule->references.count;     \
             reference++)

bool mapping_knows_column(const struct mapping *mapping, struct slice name)
{
    struct folded folded = column_fold(name);
    EACH_REFERENCE (rule, reference, mapping) {
        if (strcmp(reference->folded.text, folded.text) == 0) {
            return true;
        }
    }
    size_t index = 0;
    return find_field(mapping, name, &index) != RANK_NONE;
}

/* A name spelt exactly wins, so that a rule can tell `id` from `_id`. */
static size_t find_column(const struct mapping *mapping, const struct reference *reference)
{
    size_t found = NO_CELL;
    for (size_t i = 0; i < mapping->columns.count; i++) {
        struct slice name = mapping->columns.items[i].name;
        if (slice_equal(name, reference->name)) {
            return i;
        }
        if (found == NO_CELL && strcmp(column_fold(name).text, reference->folded.text) == 0) {
            found = i;
        }
    }
    return found;
}

static void bind_rules(struct mapping *mapping)
{
    EACH_REFERENCE (rule, reference, mapping) {
        reference->cell = find_column(mapping, reference);
        if (reference->cell != NO_CELL) {
            enum use *use = &mapping->columns.items[reference->cell].use;
            *use = rule->type == RULE_SET ? MAX(*use, USE_TEMPLATE) : USE_TAKEN;
            reference->seen = true;
        }
    }
}

static belfry_status bind_names(struct mapping *mapping, enum rank rank, belfry_error *error)
{
    bool named[FIELDS_MAX] = {0};
    for (size_t i = 0; i < mapping->columns.count; i++) {
        struct column *column = &mapping->columns.items[i];
        size_t index = 0;
        if (column->use == USE_TAKEN || find_field(mapping, column->name, &index) != rank ||
            is_ruled(mapping, &mapping->fields[index])) {
            continue;
        }
        if (named[index]) {
            return FAIL(error, BELFRY_INVALID,
                        "'%.*s' and '%.*s' could both be the field %s: choose with --map",
                        SLICE_ARGS(mapping->columns.items[mapping->cells[index]].name),
                        SLICE_ARGS(column->name), mapping->fields[index].name);
        }
        if (mapping->cells[index] == NO_CELL) {
            mapping->cells[index] = i;
            column->use = USE_TAKEN;
            named[index] = true;
        }
    }
    return BELFRY_OK;
}

/* mongoexport's CSV spells a nested member data.price. */
static size_t data_prefix_size(struct slice name)
{
    size_t size = strlen(DATA_PREFIX);
    return name.size > size && g_ascii_strncasecmp(name.data, DATA_PREFIX, size) == 0 ? size : 0;
}

static belfry_status bind_rest(struct mapping *mapping, belfry_error *error)
{
    for (size_t i = 0; i < mapping->columns.count; i++) {
        struct column *column = &mapping->columns.items[i];
        if (column->use == USE_TAKEN || (mapping->tabular && column->name.size == 0)) {
            continue;
        }
        if (g_strcmp0(mapping->rest, "data") == 0 ||
            (mapping->has_data && data_prefix_size(column->name) > 0)) {
            column->use = USE_DATA;
        } else if (column->use == USE_NONE && mapping->rest == NULL) {
            return FAIL(error, BELFRY_INVALID,
                        "no field takes the column '%.*s': --map it to one, %sor --ignore it",
                        SLICE_ARGS(column->name),
                        mapping->has_data ? "keep it with --rest data, " : "");
        }
    }
    return BELFRY_OK;
}

static belfry_status bind_columns(struct mapping *mapping, const struct record *record,
                                  belfry_error *error)
{
    forget_columns(mapping);
    mapping->tabular = record->tabular;
    for (size_t i = 0; i < record->cells.count; i++) {
        struct slice name = record->cells.items[i].name;
        name.data = name.size > 0 ? g_memdup2(name.data, name.size) : g_strdup("");
        VECTOR_PUSH(&mapping->columns, (struct column){name});
    }
    bind_rules(mapping);
    if (record->tabular) {
        TRY(mapping_check_rules(mapping, error));
    }
    TRY(bind_names(mapping, RANK_NAME, error));
    TRY(bind_names(mapping, RANK_ALIAS, error));
    TRY(bind_rest(mapping, error));
    mapping->bound = true;
    return BELFRY_OK;
}

static bool is_bound_to(const struct mapping *mapping, const struct record *record)
{
    bool same = mapping->bound && mapping->columns.count == record->cells.count;
    for (size_t i = 0; same && i < record->cells.count; i++) {
        same = slice_equal(mapping->columns.items[i].name, record->cells.items[i].name);
    }
    return same;
}

static void collect_rest(struct mapping *mapping, const struct record *record)
{
    mapping->row.rest.count = 0;
    for (size_t i = 0; i < record->cells.count; i++) {
        struct cell cell = record->cells.items[i];
        if (mapping->columns.items[i].use == USE_DATA && cell.value->type != JSON_NULL) {
            size_t skipped = data_prefix_size(cell.name);
            cell.name = (struct slice){cell.name.data + skipped, cell.name.size - skipped};
            VECTOR_PUSH(&mapping->row.rest, cell);
        }
    }
}

belfry_status mapping_apply(struct mapping *mapping, const struct record *record,
                            const struct row **row, belfry_error *error)
{
    const struct value **values = mapping->row.values;
    if (!is_bound_to(mapping, record)) {
        TRY(bind_columns(mapping, record, error));
    }
    for (size_t i = 0; mapping->fields[i].name != NULL; i++) {
        mapping->values[i] = value_of_cell(&mapping->fields[i], record, mapping->cells[i]);
        values[i] = mapping->cells[i] != NO_CELL ? &mapping->values[i] : NULL;
    }
    for (size_t i = mapping->rules.count; i > 0; i--) {
        struct rule *rule = &mapping->rules.items[i - 1];
        if (rule->type != RULE_IGNORE) {
            TRY(rule_evaluate(rule, record, error));
            rule->value.next = values[rule->field - mapping->fields];
            values[rule->field - mapping->fields] = &rule->value;
        }
    }
    collect_rest(mapping, record);
    mapping->row.record = record;
    *row = &mapping->row;
    return BELFRY_OK;
}

bool mapping_is_bound(const struct mapping *mapping)
{
    return mapping->bound;
}

belfry_status mapping_check_rules(const struct mapping *mapping, belfry_error *error)
{
    EACH_REFERENCE (rule, reference, mapping) {
        if (!reference->seen && rule->type != RULE_IGNORE) {
            return FAIL(error, BELFRY_INVALID, "the column '%.*s', for %s, is not in the %s",
                        SLICE_ARGS(reference->name), rule->field->name,
                        mapping->tabular ? "header"
                                         : "first rows; if it is rare, add it to one as null");
        }
    }
    return BELFRY_OK;
}

/* The server says `to.users[3]` of what came from the field `users`, `user` or `to`. */
static size_t column_blamed(const struct mapping *mapping, const char *message)
{
    size_t skipped = g_str_has_prefix(message, "to.") ? strlen("to.") : 0;
    struct slice name = {message + skipped, strcspn(message + skipped, " .[:")};
    EACH_REFERENCE (rule, reference, mapping) {
        if (rule->field != NULL && slice_equal(name, slice_of(rule->field->name))) {
            return rule->references.count == 1 ? reference->cell : NO_CELL;
        }
    }
    for (size_t i = 0; mapping->fields[i].name != NULL; i++) {
        if (slice_equal(name, slice_of(mapping->fields[i].name)) && mapping->cells[i] != NO_CELL) {
            return mapping->cells[i];
        }
    }
    size_t cell = slice_equal(name, SLICE("users")) ? column_blamed(mapping, "user") : NO_CELL;
    return cell == NO_CELL && skipped > 0 ? column_blamed(mapping, "to") : cell;
}

belfry_status mapping_locate(const struct mapping *mapping, uint64_t line, belfry_error *error)
{
    size_t cell =
        mapping->bound && mapping->tabular ? column_blamed(mapping, error->message) : NO_CELL;
    if (cell == NO_CELL) {
        return error_prefix(error, "line %" PRIu64 ": ", line);
    }
    return error_prefix(error, "line %" PRIu64 ", column %zu (%.*s): ", line, cell + 1,
                        SLICE_ARGS(mapping->columns.items[cell].name));
}
