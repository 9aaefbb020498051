/* Percent-decoding and numbers, for the parts of a request's target. */
#ifndef HTTP_PARSE_PERCENT_H
#define HTTP_PARSE_PERCENT_H

#include "belfry.h"

/* Decodes in place. Refuses broken escapes, NUL and bad UTF-8; the error begins with `field`. */
belfry_status percent_decode(char *text, const char *field, belfry_error *error);

/* False unless `text` is digits alone, and fits. */
bool decimal_parse(const char *text, uint64_t *number);

#endif
