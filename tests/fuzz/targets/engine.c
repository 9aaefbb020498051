/*
 * A series of requests against a real store. Every answer is JSON, a refusal changes nothing, a
 * notification reads back as it was sent, counts agree with pages, and the store passes its check.
 */
#include "fuzz/fuzz.h"
#include "support/fixture.h"

#define MOST_REQUESTS 16

/* Opening a store costs more than an input does, so one serves for all, wiped between them. */
static struct fixture *fixture;

static void close_store(void)
{
    fixture_free(fixture);
}

static const struct json *answered(belfry_status status)
{
    if (status != BELFRY_OK) {
        g_error("%s", fixture->error.message);
    }
    return expect_json(&fixture->document, buffer_slice(&fixture->answer));
}

static void expect_read_back(const belfry_request *request, uint64_t id)
{
    static const char *const fields[] = {"title", "body", "url", "data", "key"};
    struct json_document document = {0};
    const struct json *sent =
        expect_json(&document, (struct slice){request->body, request->body_size});
    belfry_status status = belfry_read_notification(fixture->reader, NULL, id, NULL,
                                                    fixture_fresh(fixture), &fixture->error);
    if (status != BELFRY_NOT_FOUND || json_member(sent, "expires_at") == NULL) {
        const struct json *stored = answered(status);
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
            ASSERT(json_same(json_member(sent, fields[i]), json_member(stored, fields[i])));
        }
    }
    json_document_free(&document);
}

static void submit(const belfry_request *request)
{
    belfry_stats before;
    belfry_stats after;
    belfry_read_stats(fixture->engine, &before);
    belfry_status status =
        belfry_write(fixture->reader, request, fixture_fresh(fixture), &fixture->error);
    belfry_read_stats(fixture->engine, &after);
    if (status != BELFRY_OK) {
        expect_refusal(&fixture->error);
        ASSERT(after.changes == before.changes && after.latest_id == before.latest_id);
    } else if (fixture->answer.size > 0) {
        answered(status);
    }
    if (request->action == BELFRY_PUBLISH && after.latest_id > before.latest_id) {
        expect_read_back(request, after.latest_id);
    }
}

static void expect_counts_of_page(belfry_user user)
{
    belfry_page_query query = {.limit = 1000};
    const struct json *page = answered(
        belfry_read_page(fixture->reader, user, &query, fixture_fresh(fixture), &fixture->error));
    uint64_t total = 0;
    uint64_t unread = 0;
    JSON_EACH_ITEM (item, json_member(page, "items")) {
        total++;
        unread += !member_flag(item, "read");
    }
    const struct json *counts = answered(
        belfry_read_counts(fixture->reader, user, fixture_fresh(fixture), &fixture->error));
    ASSERT(member_number(counts, "total") == total && member_number(counts, "unread") == unread);
    answered(belfry_read_user(fixture->reader, user, fixture_fresh(fixture), &fixture->error));
}

static void run(struct slice input)
{
    if (fixture == NULL) {
        fixture = fixture_new((belfry_options){.change_log = 200});
        ASSERT(atexit(close_store) == 0);
    }
    for (int i = 0; i < MOST_REQUESTS && input.size > 0; i++) {
        belfry_request request = request_from(input_take(&input, '\n'));
        submit(&request);
        expect_counts_of_page((belfry_user){NULL, request.user});
    }
    answered(belfry_list_notifications(fixture->reader, NULL, 0, 1000, fixture_fresh(fixture),
                                       &fixture->error));
    submit(&(belfry_request){BELFRY_ERASE_TENANT});
}

const struct target engine_target = {"engine", run, request_seeds, 100};
