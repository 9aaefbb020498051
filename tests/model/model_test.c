/*
 * Long random sequences of every operation, against a naive model. BELFRY_TEST_SEED repeats a run,
 * and BELFRY_TEST_STEPS makes it longer.
 */
#include "model/model.h"

#define CLIENTS 8
#define USUAL_STEPS 1500

static void restart(struct model *model, struct client **clients)
{
    for (int i = 0; i < CLIENTS; i++) {
        client_disconnect(clients[i]);
    }
    fixture_reopen(model->fixture);
}

static void write_something(struct model *model, struct client **clients)
{
    int choice = pick(model, 200);
    if (choice < 60) {
        publish_something(model);
    } else if (choice < 140) {
        mark_something(model);
    } else if (choice < 172) {
        amend_something(model);
    } else if (choice < 190) {
        change_someone(model);
    } else if (choice < 196) {
        fixture_advance(model->fixture, pick(model, (int)(DAY_MS / 2)));
    } else if (choice < 199) {
        erase_something(model);
    } else {
        restart(model, clients);
    }
    model_retain(model);
}

static void step(struct model *model, struct client **clients)
{
    write_something(model, clients);
    if (one_in(model, 2)) {
        compare_inbox(model, pick_who(model));
    }
    /* The later clients ask seldom, and fall off the log. */
    for (int i = 0; i < CLIENTS; i++) {
        if (one_in(model, 2 + i * i * 2)) {
            client_step(clients[i]);
        }
    }
}

static void run(belfry_options options, uint32_t usual_seed)
{
    const char *steps = g_getenv("BELFRY_TEST_STEPS");
    struct model model = {fixture_new(options), g_rand_new_with_seed(test_seed(usual_seed))};
    struct client *clients[CLIENTS];
    unsigned agreements = 0;
    unsigned resyncs = 0;
    for (int i = 0; i < TENANTS * USERS; i++) {
        model.members[i / USERS][i % USERS].since_ms = NO_TIME;
    }
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = client_new(&model, pick_who(&model), i % 2 == 1);
    }
    for (uint64_t left = steps != NULL ? g_ascii_strtoull(steps, NULL, 10) : USUAL_STEPS; left > 0;
         left--) {
        step(&model, clients);
    }
    for (int i = 0; i < CLIENTS; i++) {
        client_settle(clients[i]);
        client_free(clients[i], &agreements, &resyncs);
    }
    assert_true(agreements > CLIENTS && resyncs > 0);
    fixture_reopen(model.fixture);
    for (int i = 0; i < TENANTS * USERS; i++) {
        compare_inbox(&model, (struct who){i / USERS, i % USERS});
    }
    for (int i = 0; i < TENANTS * KEYS; i++) {
        g_free(model.keys[i / KEYS][i % KEYS].body);
    }
    VECTOR_FREE(&model.notes);
    g_rand_free(model.random);
    fixture_free(model.fixture);
}

static void with_roomy_caches_and_a_long_log(void **state)
{
    (void)state;
    run((belfry_options){.change_log = 100000}, 1);
}

static void with_caches_that_hold_nothing(void **state)
{
    (void)state;
    run((belfry_options){.change_log = 2000, .inbox_cache_bytes = 1, .view_cache_bytes = 1}, 2);
}

static void with_small_caches_and_a_short_log(void **state)
{
    (void)state;
    run((belfry_options){.change_log = 40, .inbox_cache_bytes = 16000, .view_cache_bytes = 30000},
        3);
}

static void as_a_ring_that_also_ages(void **state)
{
    (void)state;
    run((belfry_options){.change_log = 300, .max_count = 700, .max_age_ms = 2 * DAY_MS}, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_roomy_caches_and_a_long_log),
        cmocka_unit_test(with_caches_that_hold_nothing),
        cmocka_unit_test(with_small_caches_and_a_short_log),
        cmocka_unit_test(as_a_ring_that_also_ages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
