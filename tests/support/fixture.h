/* An engine in a temporary folder, with a clock that the test moves, and calls that assert. */
#ifndef SUPPORT_FIXTURE_H
#define SUPPORT_FIXTURE_H

#include "base/json.h"
#include "belfry.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>

#include <cmocka.h>

/* 2027-01-15T08:00:00Z */
#define FIXTURE_START_MS 1800000000000LL

struct fixture {
    char *directory;
    belfry_options options; /* change them before fixture_reopen */
    belfry *engine;
    belfry_reader *reader;
    _Atomic int64_t now_ms;

    /* Of the last call: */
    belfry_buffer answer;
    belfry_error error;
    struct json_document document;
};

struct fixture *fixture_new(belfry_options options);
void fixture_close(struct fixture *fixture);
void fixture_reopen(struct fixture *fixture);

/* Asserts that the store passes belfry_check, then removes it. */
void fixture_free(struct fixture *fixture);

/* For cmocka: a fixture with default options as the test's state. */
int fixture_setup(void **state);
int fixture_teardown(void **state);

#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

/* Removes a folder and the files in it. */
void remove_folder(const char *path);

/* Empties the answer and returns it, for passing to the library. */
belfry_buffer *fixture_fresh(struct fixture *fixture);

/* Asserts success, and returns the answer parsed. It lasts until the next call. */
const struct json *fixture_expect(struct fixture *fixture, belfry_status status);

/* Runs a request with a printf-style body, in which ' stands for ". */
belfry_status fixture_try(struct fixture *fixture, belfry_request request, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* These assert success, and are for the default tenant. */
#define PUBLISH(fixture, ...)                                                                      \
    member_number(fixture_expect(fixture, fixture_try(fixture, (belfry_request){BELFRY_PUBLISH},   \
                                                      __VA_ARGS__)),                               \
                  "id")
#define WRITE_USER(fixture, action, name, ...)                                                     \
    fixture_expect(fixture,                                                                        \
                   fixture_try(fixture, (belfry_request){action, .user = (name)}, __VA_ARGS__))

void fixture_retract(struct fixture *fixture, uint64_t id);
const struct json *fixture_page(struct fixture *fixture, const char *user, belfry_page_query query);
uint64_t fixture_count(struct fixture *fixture, const char *user, const char *which);
belfry_stats fixture_read_stats(const struct fixture *fixture);
uint64_t fixture_state_bytes(struct fixture *fixture, const char *user);

/* Moves the clock, and returns once what that makes due has been removed. */
void fixture_advance(struct fixture *fixture, int64_t by_ms);

/* Asserts that the member is there and of that type. */
uint64_t member_number(const struct json *object, const char *name);
struct slice member_text(const struct json *object, const char *name);
bool member_flag(const struct json *object, const char *name);

/* BELFRY_TEST_SEED if it is set, or else `usual`. It is printed. */
uint32_t test_seed(uint32_t usual);

#endif
