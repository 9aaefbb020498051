/* Records from a table with a header: CSV, or the text that database clients print. */
#ifndef IMPORT_SHEET_H
#define IMPORT_SHEET_H

#include "import/dialect.h"
#include "import/record.h"

struct sheet;

/* `nulls` are the cells that stand for no value, as an empty one does. All three are borrowed. */
struct sheet *sheet_new(struct source *source, const struct dialect *dialect,
                        const char *const *nulls);
void sheet_free(struct sheet *sheet);

/* Passes over empty rows, repeats of the header and psql's footer. Errors begin with the line. */
belfry_status sheet_read(struct sheet *sheet, struct record *record, belfry_error *error);

#endif
