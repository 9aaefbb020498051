/* Reporting failures, and asserting against our own bugs. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "belfry.h"

#include <glib.h>

/* Aborts when false, in every build. Never for bad input or damaged files. */
#define ASSERT(condition) ((condition) ? (void)0 : assert_failed(__FILE__, __LINE__, #condition))

/* Returns the status of `call` from the enclosing function unless it is BELFRY_OK. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        belfry_status tried = (call);                                                              \
        if (tried != BELFRY_OK) {                                                                  \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

/* Fills `error` and evaluates to `status`. A macro, so that analysers see the result. */
#define FAIL(error, status, ...) (error_set((error), (status), __VA_ARGS__), (status))

/* Control characters and broken UTF-8 in the message, which may quote input, become '?'. */
void error_set(belfry_error *error, belfry_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Puts text before the message of a filled `error`, and returns its status. */
belfry_status error_prefix(belfry_error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);

_Noreturn void assert_failed(const char *file, int line, const char *condition);

#endif
