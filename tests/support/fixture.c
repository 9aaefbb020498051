#include "support/fixture.h"

#include <glib/gstdio.h>

static int64_t read_clock(void *fixture)
{
    return ((struct fixture *)fixture)->now_ms;
}

static void abort_on_report(void *fixture, const belfry_error *error)
{
    (void)fixture;
    g_error("the engine reported: %s", error->message);
}

struct fixture *fixture_new(belfry_options options)
{
    struct fixture *fixture = g_new0(struct fixture, 1);
    fixture->directory = g_dir_make_tmp("belfry-test-XXXXXX", NULL);
    fixture->now_ms = FIXTURE_START_MS;
    fixture->options = options;
    fixture->options.directory = fixture->directory;
    fixture->options.clock = read_clock;
    fixture->options.report = options.report != NULL ? options.report : abort_on_report;
    fixture->options.context = fixture;
    fixture_reopen(fixture);
    return fixture;
}

void fixture_close(struct fixture *fixture)
{
    g_clear_pointer(&fixture->reader, belfry_reader_free);
    g_clear_pointer(&fixture->engine, belfry_close);
}

void fixture_reopen(struct fixture *fixture)
{
    fixture_close(fixture);
    if (belfry_open(&fixture->options, &fixture->engine, &fixture->error) != BELFRY_OK) {
        fail_msg("%s", fixture->error.message);
    }
    fixture->reader = belfry_reader_new(fixture->engine, BELFRY_PATIENT);
}

static bool print_fault(void *unused, const char *line, size_t size)
{
    (void)unused;
    print_error("%.*s\n", (int)size, line);
    return true;
}

void remove_folder(const char *path)
{
    GDir *folder = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder)) != NULL;) {
        char *file = g_build_filename(path, name, NULL);
        assert_int_equal(g_remove(file), 0);
        g_free(file);
    }
    g_dir_close(folder);
    assert_int_equal(g_rmdir(path), 0);
}

void fixture_free(struct fixture *fixture)
{
    fixture_close(fixture);
    belfry_status status = belfry_check(fixture->directory, print_fault, NULL, &fixture->error);
    remove_folder(fixture->directory);
    g_free(fixture->directory);
    belfry_buffer_free(&fixture->answer);
    json_document_free(&fixture->document);
    g_free(fixture);
    assert_int_equal(status, BELFRY_OK);
}

int fixture_setup(void **state)
{
    *state = fixture_new((belfry_options){0});
    return 0;
}

int fixture_teardown(void **state)
{
    fixture_free(*state);
    return 0;
}

belfry_buffer *fixture_fresh(struct fixture *fixture)
{
    fixture->answer.size = 0;
    return &fixture->answer;
}

const struct json *fixture_expect(struct fixture *fixture, belfry_status status)
{
    if (status != BELFRY_OK) {
        fail_msg("%s: %s", belfry_status_code(status), fixture->error.message);
    }
    struct slice text = fixture->answer.size > 0 ? buffer_slice(&fixture->answer) : SLICE("null");
    const struct json *root = json_parse(&fixture->document, text, &fixture->error);
    if (root == NULL) {
        fail_msg("%s in %.*s", fixture->error.message, SLICE_ARGS(text));
    }
    return root;
}

belfry_status fixture_try(struct fixture *fixture, belfry_request request, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *body = g_strdelimit(g_strdup_vprintf(format, arguments), "'", '"');
    va_end(arguments);
    request.body = body;
    request.body_size = strlen(body);
    belfry_status status =
        belfry_write(fixture->reader, &request, fixture_fresh(fixture), &fixture->error);
    g_free(body);
    return status;
}

void fixture_retract(struct fixture *fixture, uint64_t id)
{
    fixture_expect(fixture, fixture_try(fixture, (belfry_request){BELFRY_RETRACT, .id = id}, " "));
}

const struct json *fixture_page(struct fixture *fixture, const char *user, belfry_page_query query)
{
    return fixture_expect(fixture,
                          belfry_read_page(fixture->reader, (belfry_user){NULL, user}, &query,
                                           fixture_fresh(fixture), &fixture->error));
}

uint64_t fixture_count(struct fixture *fixture, const char *user, const char *which)
{
    belfry_status status = belfry_read_counts(fixture->reader, (belfry_user){NULL, user},
                                              fixture_fresh(fixture), &fixture->error);
    return member_number(fixture_expect(fixture, status), which);
}

belfry_stats fixture_read_stats(const struct fixture *fixture)
{
    belfry_stats stats;
    belfry_read_stats(fixture->engine, &stats);
    return stats;
}

uint64_t fixture_state_bytes(struct fixture *fixture, const char *user)
{
    belfry_status status = belfry_read_user(fixture->reader, (belfry_user){NULL, user},
                                            fixture_fresh(fixture), &fixture->error);
    return member_number(fixture_expect(fixture, status), "state_bytes");
}

/* Every commit ends with the removals that are due, so a write of nothing waits for them. */
void fixture_advance(struct fixture *fixture, int64_t by_ms)
{
    fixture->now_ms += by_ms;
    fixture_expect(fixture,
                   fixture_try(fixture, (belfry_request){BELFRY_PUT_USERS}, "{'users':[]}"));
}

uint64_t member_number(const struct json *object, const char *name)
{
    uint64_t number = 0;
    if (!json_unsigned(json_member(object, name), &number)) {
        fail_msg("%s is not a number", name);
    }
    return number;
}

struct slice member_text(const struct json *object, const char *name)
{
    const struct json *value = json_member(object, name);
    if (value == NULL || value->type != JSON_STRING) {
        fail_msg("%s is not a string", name);
        return SLICE("");
    }
    return json_text(value);
}

bool member_flag(const struct json *object, const char *name)
{
    const struct json *value = json_member(object, name);
    if (value == NULL || value->type > JSON_TRUE) {
        fail_msg("%s is not a boolean", name);
        return false;
    }
    return value->type == JSON_TRUE;
}

uint32_t test_seed(uint32_t usual)
{
    const char *given = g_getenv("BELFRY_TEST_SEED");
    uint32_t seed = given != NULL ? (uint32_t)g_ascii_strtoull(given, NULL, 10) : usual;
    print_message("BELFRY_TEST_SEED=%u\n", seed);
    return seed;
}
