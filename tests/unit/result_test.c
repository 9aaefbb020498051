/* A write's response describes that write, whatever is written before it is read (apply/result.h).
 */
#include "support/fixture.h"

#include <semaphore.h>

constexpr size_t MAX_COMMANDS = 8;

/* Commands whose responses are read only after all of them have been applied. */
struct pipeline {
    struct fixture *fixture;
    belfry_command *commands[MAX_COMMANDS];
    size_t count;
};

/* In `body`, ' stands for ". */
static void add_command(struct pipeline *pipeline, belfry_request request, const char *body)
{
    g_autofree char *json = g_strdelimit(g_strdup(body), "'", '"');
    request.body = json;
    request.body_size = strlen(json);
    assert_int_equal(belfry_command_parse(&request, &pipeline->commands[pipeline->count++],
                                          &pipeline->fixture->error),
                     BELFRY_OK);
}

static void post_semaphore(void *semaphore)
{
    sem_post(semaphore);
}

static void run_pipeline(const struct pipeline *pipeline)
{
    sem_t done;
    sem_init(&done, 0, 0);
    for (size_t i = 0; i < pipeline->count; i++) {
        assert_int_equal(belfry_submit(pipeline->fixture->engine, pipeline->commands[i],
                                       post_semaphore, &done, &pipeline->fixture->error),
                         BELFRY_OK);
    }
    for (size_t i = 0; i < pipeline->count; i++) {
        sem_wait(&done);
    }
    sem_destroy(&done);
}

static void assert_response(const struct pipeline *pipeline, size_t index, const char *expected)
{
    struct fixture *fixture = pipeline->fixture;
    fixture_expect(fixture, belfry_command_answer(fixture->reader, pipeline->commands[index],
                                                  fixture_fresh(fixture), &fixture->error));
    g_autofree char *response = g_strndup(fixture->answer.data, fixture->answer.size);
    assert_string_equal(g_strdelimit(response, "\"", '\''), expected);
}

static void free_pipeline(const struct pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->count; i++) {
        belfry_command_free(pipeline->commands[i]);
    }
}

#define ITEM_START "{'id':1,'time':'2027-01-15T08:00:00.000Z',"
#define ITEM_END ",'tags':[],'to':{'users':['ann'],'match':'red','except':['bob']},'key':'k'}"

static void test_edit_response_survives_later_writes(void **state)
{
    struct pipeline pipeline = {.fixture = *state};
    add_command(&pipeline, (belfry_request){.action = BELFRY_PUBLISH},
                "{'to':{'users':['ann'],'match':'red','except':['bob']},'title':'x','key':'k'}");
    add_command(&pipeline, (belfry_request){.action = BELFRY_EDIT, .id = 1}, "{'title':'first'}");
    add_command(&pipeline, (belfry_request){.action = BELFRY_EDIT, .key = "k"},
                "{'body':'second'}");
    add_command(&pipeline, (belfry_request){.action = BELFRY_RETRACT, .id = 1}, "");
    add_command(&pipeline, (belfry_request){.action = BELFRY_ERASE_TENANT}, "");
    run_pipeline(&pipeline);
    assert_response(&pipeline, 1, ITEM_START "'title':'first'" ITEM_END);
    assert_response(&pipeline, 2, ITEM_START "'title':'first','body':'second'" ITEM_END);
    free_pipeline(&pipeline);
}

static void test_edit_response_has_a_long_list_without_erased_users(void **state)
{
    struct pipeline pipeline = {.fixture = *state};
    g_autoptr(GString) names = g_string_new("'u0'");
    for (int i = 1; i < 1200; i++) {
        g_string_append_printf(names, ",'u%d'", i);
    }
    PUBLISH(pipeline.fixture, "{'to':{'users':['erased',%s]},'title':'x'}", names->str);
    add_command(&pipeline, (belfry_request){.action = BELFRY_EDIT, .id = 1}, "{'title':'new'}");
    add_command(&pipeline, (belfry_request){.action = BELFRY_RETRACT, .id = 1}, "");
    add_command(&pipeline, (belfry_request){.action = BELFRY_ERASE_USER, .user = "erased"}, "");
    run_pipeline(&pipeline);
    g_autofree char *expected =
        g_strdup_printf(ITEM_START "'title':'new','tags':[],'to':{'users':[%s]}}", names->str);
    assert_response(&pipeline, 0, expected);
    free_pipeline(&pipeline);
}

static void test_profile_responses_survive_later_writes(void **state)
{
    struct pipeline pipeline = {.fixture = *state};
    const belfry_request mute = {.action = BELFRY_PUT_MUTES, .user = "ann"};
    add_command(&pipeline, (belfry_request){.action = BELFRY_PUT_USER, .user = "ann"},
                "{'labels':['a']}");
    add_command(&pipeline, mute, "{'muted':['x']}");
    add_command(&pipeline, (belfry_request){.action = BELFRY_PATCH_USER, .user = "ann"},
                "{'add_labels':['b']}");
    add_command(&pipeline, mute, "{'muted':['x']}");
    add_command(&pipeline, (belfry_request){.action = BELFRY_ERASE_USER, .user = "ann"}, "");
    run_pipeline(&pipeline);
    assert_response(&pipeline, 0,
                    "{'id':'ann','labels':['a'],'muted':[],'registered':true,'state_bytes':0}");
    assert_response(&pipeline, 1, "{'muted':['x']}");
    assert_response(
        &pipeline, 2,
        "{'id':'ann','labels':['a','b'],'muted':['x'],'registered':true,'state_bytes':0}");
    assert_response(&pipeline, 3, "{'muted':['x']}");
    free_pipeline(&pipeline);
}

static void test_unmatched_marks_are_those_at_the_time_of_the_write(void **state)
{
    struct pipeline pipeline = {.fixture = *state};
    const belfry_request publish = {.action = BELFRY_PUBLISH};
    add_command(&pipeline, publish, "{'to':{'users':['ann']},'title':'x'}");
    add_command(&pipeline, (belfry_request){.action = BELFRY_MARK_BATCH},
                "{'marks':[{'user':'ann','set':{'read':true},'ids':[1]},"
                "{'user':'ann','set':{'read':true},'all':true},"
                "{'user':'bob','set':{'read':true},'all':true},"
                "{'user':'ann','set':{'read':true},'ids':[2]}]}");
    add_command(&pipeline, (belfry_request){.action = BELFRY_RETRACT, .id = 1}, "");
    add_command(&pipeline, publish, "{'to':{'everyone':true},'title':'x'}");
    run_pipeline(&pipeline);
    assert_response(&pipeline, 1, "{'unmatched':[2,3],'count':4}");
    free_pipeline(&pipeline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_edit_response_survives_later_writes),
        FIXTURE_TEST(test_edit_response_has_a_long_list_without_erased_users),
        FIXTURE_TEST(test_profile_responses_survive_later_writes),
        FIXTURE_TEST(test_unmatched_marks_are_those_at_the_time_of_the_write),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
