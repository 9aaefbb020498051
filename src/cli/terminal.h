/* Printing other people's text so that it cannot drive a terminal or disguise itself. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include "base/json.h"

/*
 * One line of valid UTF-8, which the caller frees. Line breaks and tabs become spaces; broken
 * bytes, other control characters and changes of writing direction become U+FFFD.
 */
char *terminal_text(struct slice text);

/* Prints a JSON value on one line, with the same characters escaped. */
void terminal_print_json(const struct json *value);

/* Columns that are as wide as their cells. */
struct table {
    size_t columns;
    GPtrArray *cells;
};

/* The headings are separated by tabs. */
struct table table_new(const char *headings);

/* Cells are added row by row. */
void table_add(struct table *table, struct slice text);

/* A string or number as it is, an array with commas between its items, and NULL as nothing. */
void table_add_json(struct table *table, const struct json *value);

/* Prints and frees the table. */
void table_print(struct table *table);

#endif
