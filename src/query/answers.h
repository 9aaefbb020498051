/* The small answers about one user, and the parts that larger answers share. */
#ifndef QUERY_ANSWERS_H
#define QUERY_ANSWERS_H

#include "query/replica.h"

/* Appends a notification that the user sees, with their flags. */
belfry_status visit_append_item(const struct visit *visit, uint64_t id);

/* Returns the stamp of this user's cursor for `change`. A cursor with another stamp must resync. */
uint64_t visit_get_cursor_stamp(const struct visit *visit, uint64_t change);

/* The cursor that stands after a change. */
void visit_cursor(const struct visit *visit, uint64_t change, char cursor[BELFRY_CURSOR_SIZE]);

/* A visitor that appends the user's counts. */
belfry_status visit_append_counts(const struct visit *visit, void *unused);

/* A visitor that appends the user with the given struct profile, or the current one if it is NULL.
 */
belfry_status visit_append_user(const struct visit *visit, void *written_profile);

/* reader_judge, with the user's deletions taken into account. */
belfry_status visit_judge(const struct visit *visit, uint64_t id, enum verdict *verdict);

#endif
