/* How a table was written: where its header is, what separates cells and what protects them. */
#ifndef IMPORT_DIALECT_H
#define IMPORT_DIALECT_H

#include "import/mapping.h"
#include "import/source.h"

enum quoting {
    QUOTING_UNKNOWN, /* the sample fits both of the next two; a cell that needs either is refused */
    QUOTING_QUOTES,  /* CSV: "a ""b""" */
    QUOTING_ESCAPES, /* the mysql client and PostgreSQL's COPY: a\tb\n */
    QUOTING_NONE     /* psql --no-align */
};

struct dialect {
    uint64_t header_line;
    char separator;
    bool padded; /* spaces around cells are no part of them */
    enum quoting quoting;
};

/*
 * The header is the row that names the most columns known to `mapping`, but never one that could
 * be data under an earlier header. Set `header_line` and `quoting` first: only 0 and
 * QUOTING_UNKNOWN are worked out from the sample.
 */
belfry_status dialect_detect(const struct source *source, const struct mapping *mapping,
                             struct dialect *dialect, belfry_error *error);

#endif
