/* A fixed series of writes of every kind, and questions whose answers show all that they did. */
#ifndef RELIABILITY_STORY_H
#define RELIABILITY_STORY_H

#include "support/fixture.h"

/* Whether to run the long forms, as `make soak` does. */
#define LONG_FORM (g_getenv("BELFRY_TEST_LONG") != NULL)

size_t story_length(void);

/* Opens a store with a clock that stands still and a change log short enough to be trimmed. */
belfry_status story_open(const char *directory, belfry **engine, belfry_error *error);

/* Does one step, counting from 0. Doing it twice in a row leaves what doing it once does. */
belfry_status story_step(belfry_reader *reader, size_t step, belfry_error *error);

/*
 * A line for each question, in which nothing depends on upkeep or chance. Where the library
 * reports damage, the line is STORY_DAMAGED. The caller frees them with g_strfreev.
 */
char **story_answers(belfry_reader *reader);

#define STORY_DAMAGED "damaged"

/* For belfry_check: appends each fault to a GString. */
bool collect_fault(void *text, const char *line, size_t size);

/* Returns the wait status of a child that runs `work`. One that hangs ends by SIGALRM. */
int run_in_child(int (*work)(void *context), void *context);

#endif
