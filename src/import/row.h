/* A record whose values have been given to fields. */
#ifndef IMPORT_ROW_H
#define IMPORT_ROW_H

#include "import/record.h"

#define FIELDS_MAX 20

enum field_trait {
    FIELD_LIST = 1,    /* several columns may add to it */
    FIELD_JSON = 2,    /* a template for it may be JSON */
    FIELD_AUDIENCE = 4 /* leaving it out could show a notification to more people */
};

/* Each kind of import has a table of these that begins with the tenant and ends with {0}. */
struct field {
    const char *name;
    const char *aliases; /* folded as column_fold does, each between spaces; may be NULL */
    unsigned traits;
};

#define FIELD_TENANT 0

struct value {
    const char *field;        /* its name, with which errors begin */
    const struct json *json;  /* NULL if the column is empty or null */
    bool untyped;             /* text from a table, which may spell a list or JSON */
    bool inherited;           /* it comes wholly from the document around an unwound element */
    const struct value *next; /* another value for the same list */
};

struct row {
    const struct record *record;
    const struct value *values[FIELDS_MAX]; /* NULL for a field that no column gives */
    VECTOR(struct cell) rest;               /* the columns that go into `data` */
};

static inline bool value_is_given(const struct value *value)
{
    for (; value != NULL; value = value->next) {
        if (value->json != NULL) {
            return true;
        }
    }
    return false;
}

#endif
