/* Records from JSON Lines. */
#ifndef IMPORT_OBJECTS_H
#define IMPORT_OBJECTS_H

#include "import/record.h"
#include "import/source.h"

/* Start from the first two members. */
struct objects {
    struct source *source;
    const char *unwind; /* an array whose elements each give a record; may be NULL */

    struct json_document document;
    const struct json *root;
    const struct json *array;   /* being unwound */
    const struct json *element; /* the next one */
};

/* Errors begin with the line. */
belfry_status objects_read(struct objects *objects, struct record *record, belfry_error *error);

void objects_clear(struct objects *objects);

#endif
