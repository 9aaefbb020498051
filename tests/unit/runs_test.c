#include "inbox/runs.h"
#include "support/fixture.h"

#define IDS 3000

static void assert_same(const struct buckets *runs, const uint8_t *flags)
{
    uint32_t boundaries = 0;
    for (uint64_t id = 1; id <= IDS + 1; id++) {
        assert_int_equal(runs_at(runs, id), flags[id]);
        boundaries += flags[id] != flags[id - 1];
    }
    assert_int_equal(runs->size, boundaries);
}

static void overlay_at_random(struct buckets *runs, uint8_t *flags, GRand *random)
{
    pair_vector spots = {0};
    for (int id = IDS; id > 0; id -= g_rand_int_range(random, 1, 6)) {
        flags[id] = (uint8_t)g_rand_int_range(random, 0, 3);
        VECTOR_PUSH(&spots, runs_spot((uint64_t)id, flags[id]));
    }
    runs_overlay(runs, &spots);
    VECTOR_FREE(&spots);
}

static void paint_follows_an_array_and_survives_encoding(void **state)
{
    GRand *random = g_rand_new_with_seed(test_seed(1));
    struct buckets runs = {0};
    uint8_t flags[IDS + 2] = {0};
    (void)state;
    for (int step = 1; step <= 6000; step++) {
        uint64_t first = (uint64_t)g_rand_int_range(random, 1, IDS + 1);
        uint64_t width = (uint64_t)g_rand_int_range(random, 0, step % 400 == 0 ? IDS : 3);
        struct flag_change change = {(uint8_t)g_rand_int_range(random, 0, 8)};
        change.value = change.mask & (uint8_t)g_rand_int(random);
        runs_paint(&runs, first, MIN(first + width, IDS), change);
        for (uint64_t id = first; id <= MIN(first + width, IDS); id++) {
            flags[id] = (uint8_t)((flags[id] & ~change.mask) | change.value);
        }
        if (step % 199 == 0) {
            belfry_buffer bytes = {0};
            overlay_at_random(&runs, flags, random);
            runs_encode(&bytes, &runs);
            buckets_free(&runs);
            assert_true(runs_decode(buffer_slice(&bytes), &runs));
            assert_same(&runs, flags);
            belfry_buffer_free(&bytes);
        }
    }
    buckets_free(&runs);
    g_rand_free(random);
}

static void pruning_joins_runs_across_empty_ones(void **state)
{
    struct buckets runs = {0};
    (void)state;
    runs_paint(&runs, 2, 3, (struct flag_change){FLAG_READ, FLAG_READ});
    runs_paint(&runs, 6, 7, (struct flag_change){FLAG_READ, FLAG_READ});
    runs_prune(&runs, (const bool[]){true, true, false, true});
    assert_int_equal(runs.size, 2);
    assert_int_equal(runs_at(&runs, 1), 0);
    assert_int_equal(runs_at(&runs, 5), FLAG_READ);
    assert_int_equal(runs_at(&runs, 8), 0);
    buckets_free(&runs);
}

static void malformed_runs_are_refused(void **state)
{
    const struct slice malformed[] = {SLICE("\x11"), SLICE("\x11\x00"), SLICE("\x11\x11\x10"),
                                      SLICE("\x19\x10"), SLICE("\x11\x90")};
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(malformed); i++) {
        struct buckets runs = {0};
        assert_false(runs_decode(malformed[i], &runs));
        buckets_free(&runs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paint_follows_an_array_and_survives_encoding),
        cmocka_unit_test(pruning_joins_runs_across_empty_ones),
        cmocka_unit_test(malformed_runs_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
