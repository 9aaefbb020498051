/* Start-up with enough users and rules that it looks ahead (index/foresee.h). */
#include "support/fixture.h"

enum { USERS = 2500, ROUNDS = 3, SAMPLED = 97 };

/* In each round a user is named, and their rule is used twice: once leaving them out. */
static void publish_round(struct fixture *fixture, int round)
{
    g_auto(belfry_buffer) items = {0};
    for (int user = 0; user < USERS; user++) {
        buffer_printf(&items, ",{'to':{'users':['u%d']},'title':'x','tags':['t%d']}", user,
                      round % 2);
        buffer_printf(&items, ",{'to':{'match':'l%d','except':['u%d']},'title':'x'}", user, user);
        buffer_printf(&items, ",{'to':{'match':'l%d'},'title':'x'}", user);
    }
    fixture_expect(fixture,
                   fixture_try(fixture, (belfry_request){BELFRY_PUBLISH_BATCH},
                               "{'notifications':[%.*s]}", SLICE_ARGS(buffer_since(&items, 1))));
}

static void many_scattered_inboxes_are_loaded_whole(void **state)
{
    struct fixture *fixture = *state;
    char name[16];
    for (int round = 0; round < ROUNDS; round++) {
        publish_round(fixture, round);
    }
    for (int user = 0; user < USERS; user += SAMPLED) {
        g_snprintf(name, sizeof name, "u%d", user);
        WRITE_USER(fixture, BELFRY_PUT_USER, name, "{'labels':['l%d']}", user);
        WRITE_USER(fixture, BELFRY_MARK, name, "{'set':{'read':true},'ids':[%d]}", 3 * user + 3);
        fixture_retract(fixture, 3 * (uint64_t)user + 1);
    }
    fixture_reopen(fixture);
    for (int user = 0; user < USERS; user += SAMPLED) {
        g_snprintf(name, sizeof name, "u%d", user);
        assert_int_equal(fixture_count(fixture, name, "total"), 2 * ROUNDS - 1);
        assert_int_equal(fixture_count(fixture, name, "unread"), 2 * ROUNDS - 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(many_scattered_inboxes_are_loaded_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
