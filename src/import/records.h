/* The records of a file, whichever format it has. */
#ifndef IMPORT_RECORDS_H
#define IMPORT_RECORDS_H

#include "import/import.h"
#include "import/objects.h"
#include "import/sheet.h"

/* Start from {0}, and clear it even if opening fails. */
struct records {
    struct source *source;
    struct sheet *sheet;  /* NULL for JSON Lines */
    uint64_t title_lines; /* above a table's header */
    struct objects objects;
    struct record record;
};

belfry_status records_open(struct records *records, const struct import_options *options,
                           const struct mapping *mapping, belfry_error *error);

/* Fills `record`. Errors begin with the line. */
belfry_status records_next(struct records *records, belfry_error *error);

void records_clear(struct records *records);

#endif
