#include "base/hash.h"
#include "index/source.h"
#include "support/fixture.h"

#define LANES 200
#define STEPS 4000

static struct tagset *intern(struct source_pool *pool, int32_t number)
{
    return tagset_intern(pool, (struct slice){(const char *)&number, sizeof number});
}

static void expect_lanes(const struct source *source, struct source_pool *pool, const bool *present)
{
    uint32_t count = 0;
    for (int32_t i = 0; i < LANES; i++) {
        struct tagset *tags = intern(pool, i);
        const struct lane *lane = source_lane(source, NULL, tags);
        assert_int_equal(lane != NULL, present[i]);
        assert_true(lane == NULL || buckets_last(&lane->by_time).value == i);
        tagset_release(pool, tags);
        count += present[i];
    }
    assert_int_equal(source->lanes.count, count);
}

/* Moving the lanes that follow would make it quadratic to expire many sets of tags. */
static void lanes_come_and_go_without_moving_the_rest(void **state)
{
    (void)state;
    GRand *random = g_rand_new_with_seed(test_seed(1));
    struct source_pool *pool = &(struct source_pool){.tagsets = slice_table_new(NULL)};
    struct source source = {0};
    bool present[LANES] = {0};
    for (int step = 0; step < STEPS; step++) {
        const struct tagset *before[LANES] = {0};
        for (uint32_t i = 0; i < source.lanes.count; i++) {
            before[i] = source.lanes.items[i].tags;
        }
        int32_t chosen = g_rand_int_range(random, 0, LANES);
        struct tagset *tags = intern(pool, chosen);
        (present[chosen] ? source_remove : source_insert)(pool, &source, NULL, tags,
                                                          (struct pair){chosen, 1});
        present[chosen] = !present[chosen];

        uint32_t moved = 0;
        for (uint32_t i = 0; i < source.lanes.count; i++) {
            moved += before[i] != source.lanes.items[i].tags;
        }
        assert_in_range(moved, 0, 1);
        tagset_release(pool, tags);
        expect_lanes(&source, pool, present);
    }
    source_clear(pool, &source);
    assert_int_equal(pool->memory_bytes, 0);
    assert_int_equal(g_hash_table_size(pool->tagsets), 0);
    g_hash_table_destroy(pool->tagsets);
    g_rand_free(random);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lanes_come_and_go_without_moving_the_rest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
