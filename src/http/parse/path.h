/*
 * Request paths against patterns such as "/v1/users/{user}/inbox/{id}". A placeholder stands for
 * one segment. Paths are matched while still encoded, so that a name may hold a slash.
 */
#ifndef HTTP_PARSE_PATH_H
#define HTTP_PARSE_PATH_H

#include "belfry.h"

/* What the placeholders stood for; NULL or 0 for those that the pattern lacks. */
struct path {
    const char *user;
    const char *tenant;
    const char *key;
    uint64_t id;
};

bool path_matches(const char *pattern, const char *text);

/* Decodes and checks the segments of a `text` that matches, in place. `path` points into it. */
belfry_status path_parse(const char *pattern, char *text, struct path *path, belfry_error *error);

/*
 * Validates the value of --base-path and sets `base_path` to a copy without the trailing slash,
 * which the caller frees. "/" yields "".
 */
belfry_status path_parse_base(const char *text, char **base_path, belfry_error *error);

/* Returns the part of `text` after `base_path`, or nullptr if `text` is not under `base_path`. */
char *path_strip_base(const char *base_path, char *text);

#endif
