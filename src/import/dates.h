/* Times as databases and spreadsheets spell them. What could mean two things is refused. */
#ifndef IMPORT_DATES_H
#define IMPORT_DATES_H

#include "import/row.h"

/* Programs write an unset time as the year 1, 1753, 1900 or 1970. This is the start of 1971. */
#define DATES_UNSET_BEFORE_MS 31536000000LL

struct dates {
    GTimeZone *zone;   /* of times that name none; may be NULL */
    const char *order; /* "dmy" or "mdy", for 01/02/2024; may be NULL */
    char seen_first;   /* without an order: 'd' or 'm', once a date could be read only so */
    GRegex *pattern;
    uint64_t ambiguous; /* times in an hour that the clocks repeated */
};

/* Start from {0}, and clear it even if this fails. */
belfry_status dates_init(struct dates *dates, const char *zone, const char *order,
                         belfry_error *error);
void dates_clear(struct dates *dates);

/* Gives TIMESTAMP_NONE if the value is missing or means "never". */
belfry_status dates_read(struct dates *dates, const struct value *value, int64_t *time_ms,
                         belfry_error *error);

/* True, false, or a time, as in a read_at column. It needs no zone, and is false if it is unset. */
belfry_status dates_read_flag(const struct dates *dates, const struct value *value, bool *flag,
                              belfry_error *error);

#endif
