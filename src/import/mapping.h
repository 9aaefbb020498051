/*
 * Which column gives which field. A rule comes first, then a column with the field's own name, then
 * one with an alias. A column that is left over is refused, unless --rest says what to do with it.
 */
#ifndef IMPORT_MAPPING_H
#define IMPORT_MAPPING_H

#include "import/import.h"
#include "import/row.h"

struct mapping;

/* Borrows its arguments. */
belfry_status mapping_new(const struct field *fields, const struct import_options *options,
                          struct mapping **mapping, belfry_error *error);
void mapping_free(struct mapping *mapping);

bool mapping_knows_column(const struct mapping *mapping, struct slice name);

/* The row lasts as long as the record. */
belfry_status mapping_apply(struct mapping *mapping, const struct record *record,
                            const struct row **row, belfry_error *error);

/* False after a failure that lies in the columns' names, not in their values. */
bool mapping_is_bound(const struct mapping *mapping);

/* Refuses a rule whose column no record so far has had: misspelt, it could widen an audience. */
belfry_status mapping_check_rules(const struct mapping *mapping, belfry_error *error);

/* Puts the line before an error, and the table's column if the error begins with a field. */
belfry_status mapping_locate(const struct mapping *mapping, uint64_t line, belfry_error *error);

#endif
