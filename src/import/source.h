/* The lines of a file or of standard input, plain or gzipped, as UTF-8. */
#ifndef IMPORT_SOURCE_H
#define IMPORT_SOURCE_H

#include "base/limits.h"
#include "base/slice.h"
#include "belfry.h"

/* A longer row could not be sent in one request. */
#define LIMIT_ROW_BYTES LIMIT_BODY_BYTES

struct source;

/* Without an `encoding`, the text is UTF-8, or UTF-16 if a byte-order mark says so. */
belfry_status source_open(const char *path, const char *encoding, struct source **source,
                          belfry_error *error);
void source_free(struct source *source);

/* The first mebibyte or so, from which to tell the format. It lasts until a line is read. */
struct slice source_sample(const struct source *source);

/* The byte that ends a line: '\n', or '\r' in files from old Macs. */
char source_line_end(const struct source *source);

/* The next line, without its ending and not validated. At the end, `line->data` is NULL. */
belfry_status source_read_line(struct source *source, struct slice *line, belfry_error *error);

/* Of the line read last, from 1. */
uint64_t source_line_number(const struct source *source);

/* How much has been read, from 0 to 1, or a negative number for a pipe. */
double source_fraction(const struct source *source);

/* Refuses text that is not UTF-8, and says what to do about it. */
belfry_status source_check_text(struct slice line, uint64_t number, belfry_error *error);

#endif
