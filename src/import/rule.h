/* What --map FIELD=COLUMN, --set FIELD=TEMPLATE and --ignore COLUMN say. */
#ifndef IMPORT_RULE_H
#define IMPORT_RULE_H

#include "import/row.h"

#define COLUMN_NAME_BYTES 256
#define NO_CELL SIZE_MAX

/* A name without letter case, spaces and punctuation: "Created At" and created_at are equal. */
struct folded {
    char text[COLUMN_NAME_BYTES];
};

struct folded column_fold(struct slice name);

/* A column that a rule names. */
struct reference {
    struct slice before; /* the template's text in front of it */
    struct slice name;
    struct folded folded;
    size_t cell; /* its place in the present record, or NO_CELL */
    bool seen;   /* in any record */
};

enum rule_type { RULE_MAP, RULE_SET, RULE_IGNORE };

struct rule {
    enum rule_type type;
    const struct field *field; /* NULL for RULE_IGNORE */
    VECTOR(struct reference) references;
    struct slice tail; /* the template's text after the last reference */
    bool json;         /* the template is JSON, with columns inside its strings */

    /* What it gave last. */
    struct value value;
    struct json string;
    belfry_buffer text;
};

/* Borrows `text`. Start from {0}, and clear the rule even if this fails. */
belfry_status rule_parse(struct rule *rule, enum rule_type type, const char *text,
                         const struct field *fields, belfry_error *error);
void rule_clear(struct rule *rule);

/* Sets `rule->value` from a record in which the references' cells have been found. */
belfry_status rule_evaluate(struct rule *rule, const struct record *record, belfry_error *error);

/* The value of one cell, which may be NO_CELL. */
struct value value_of_cell(const struct field *field, const struct record *record, size_t cell);

#endif
