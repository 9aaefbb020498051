/*
 * Loading a file into a server, in file order and in flat memory.
 *
 *     source ---> sheet (CSV)    ---> mapping ---> kind.encode ---> sender ---> kind.send
 *      lines      objects (JSON)       fields       API's JSON    its own thread
 *
 * An import stops at the first bad row, with every row before it imported. Running it again is
 * safe: each notification has a key, and users and marks say what is, not what to add.
 */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include "client/client.h"

#define IMPORT_LINES_SHOWN 10

/* The strings are spelt as on the command line. Any but `kind` and `path` may be NULL. */
struct import_options {
    const char *kind; /* notifications, users or marks */
    const char *path; /* "-" is standard input */
    const char *format;
    uint64_t header_line; /* or 0 */
    const char *encoding;
    const char *const *nulls;
    const char *unwind;
    const char *const *maps;
    const char *const *sets;
    const char *const *ignores;
    const char *rest;
    const char *timezone;
    const char *date_order;
    const char *key_prefix;
    const char *tenant; /* of rows that name none */
    bool keep_existing; /* pass over a notification whose key holds other content */

    struct client *client; /* NULL for a dry run, which goes on past bad rows */
    void (*complain)(const belfry_error *error);      /* hears of a dry run's bad rows */
    void (*progress)(double fraction, uint64_t rows); /* the fraction is negative if unknown */
};

struct import_report {
    uint64_t rows;            /* read */
    uint64_t imported;        /* in a dry run: valid */
    uint64_t repeated;        /* notifications whose key the server knew */
    uint64_t kept;            /* the same, but with other content */
    uint64_t expired;         /* notifications read whose expires_at is past */
    uint64_t title_lines;     /* above a table's header */
    uint64_t skipped;         /* marks that set no flag */
    uint64_t invalid;         /* in a dry run */
    uint64_t unmatched;       /* marks that reached no notification */
    uint64_t unknown_keys;    /* in marks, matched or not */
    uint64_t ambiguous_times; /* in an hour that the clocks repeated; the earlier is taken */
    uint64_t unmatched_lines[IMPORT_LINES_SHOWN]; /* the first ones */
};

/* Refuses options that are misspelt. */
belfry_status import_check_options(const struct import_options *options, belfry_error *error);

/* The options must have passed. `report` starts from {0}, and is filled after a failure too. */
belfry_status import_run(const struct import_options *options, struct import_report *report,
                         belfry_error *error);

#endif
