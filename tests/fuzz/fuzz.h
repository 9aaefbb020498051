/*
 * Fuzz targets. Each takes any bytes and aborts if a property fails. Two drivers run them:
 * guided.c under libFuzzer, and seeded.c, which needs no clang.
 */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include "base/error.h"
#include "base/json.h"

struct target {
    const char *name;
    void (*run)(struct slice input);
    const char *const *seeds; /* ends with NULL; see seed_bytes */
    int quick_runs;           /* for the seeded driver */
};

/* One for each file in targets/. */
#define FUZZ_TARGETS(X)                                                                            \
    X(json) X(body) X(engine) X(rule) X(time) X(token) X(cursor) X(query) X(record) X(import)

#define TARGET_DECLARATION(name) extern const struct target name##_target;
FUZZ_TARGETS(TARGET_DECLARATION)
#undef TARGET_DECLARATION

/* Aborts if there is none of that name. */
const struct target *target_named(const char *name);

/* Appends a seed, in which ' stands for ", and ` with two hex digits for any byte. */
void seed_bytes(const char *seed, belfry_buffer *bytes);

/* A copy that ends at the input's first NUL. The caller frees it. */
char *input_string(struct slice input);

/* Splits off what precedes the first `separator`, or all that is left. */
struct slice input_take(struct slice *input, char separator);

/* Asserts that `text` is JSON, and returns it parsed. */
const struct json *expect_json(struct json_document *document, struct slice text);

/* Asserts that an error blames the input, in one line of UTF-8. */
void expect_refusal(const belfry_error *error);

/* Whether two values, either of which may be NULL, are written alike. */
bool json_same(const struct json *a, const struct json *b);

/* A line of a letter for the action, a digit for the user, key or id, and the body. */
belfry_request request_from(struct slice line);
extern const char *const request_seeds[];

#endif
