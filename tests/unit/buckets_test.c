#include "inbox/pairs.h"
#include "support/fixture.h"

static uint32_t naive_seek(const pair_vector *sorted, enum order order, struct pair key)
{
    uint32_t rank = 0;
    while (rank < sorted->count && pair_before(order, sorted->items[rank], key)) {
        rank++;
    }
    return rank;
}

static void assert_same(const struct buckets *buckets, const pair_vector *sorted)
{
    struct place place = {0};
    assert_int_equal(buckets->size, sorted->count);
    for (uint32_t i = 0; i < sorted->count; i++, buckets_next(buckets, &place)) {
        assert_int_equal(buckets_rank(buckets, place), i);
        assert_int_equal(buckets_at(buckets, buckets_select(buckets, i)).id, sorted->items[i].id);
        assert_int_equal(buckets_at(buckets, place).value, sorted->items[i].value);
    }
    assert_true(buckets_at_end(buckets, place));
    assert_true(buckets_at_end(buckets, buckets_select(buckets, sorted->count)));
}

static void change_at_random(struct buckets *buckets, pair_vector *sorted, enum order order,
                             GRand *random, bool growing)
{
    struct pair pair = {g_rand_int_range(random, -20, 20), g_rand_int_range(random, 1, 5000)};
    bool insert = g_rand_int_range(random, 0, 10) < (growing ? 8 : 1);
    if (!insert && sorted->count > 0 && g_rand_int_range(random, 0, 8) > 0) {
        pair = sorted->items[g_rand_int_range(random, 0, (int)sorted->count)];
    }
    uint32_t rank = naive_seek(sorted, order, pair);
    bool there = rank < sorted->count && !pair_before(order, pair, sorted->items[rank]);
    assert_int_equal(buckets_rank(buckets, buckets_seek(buckets, order, pair)), rank);
    if (order == BY_ID) {
        struct place from =
            buckets_select(buckets, (uint64_t)g_rand_int_range(random, 0, (int)rank + 1));
        assert_int_equal(buckets_rank(buckets, buckets_advance(buckets, from, pair.id)), rank);
    }
    assert_int_equal(insert ? !buckets_insert(buckets, order, pair)
                            : buckets_remove(buckets, order, pair),
                     there);
    if (insert && !there) {
        VECTOR_INSERT(sorted, rank, pair);
    } else if (!insert && there) {
        VECTOR_REMOVE(sorted, rank, 1);
    }
}

static void follows_a_sorted_array_while_it_grows_and_shrinks(void **state)
{
    GRand *random = g_rand_new_with_seed(test_seed(1));
    (void)state;
    for (enum order order = BY_ID; order <= BY_VALUE; order++) {
        struct buckets buckets = {0};
        pair_vector sorted = {0};
        for (int step = 0; step < 16000; step++) {
            change_at_random(&buckets, &sorted, order, random, step / 4000 % 2 == 0);
            if (step % 250 == 0) {
                assert_same(&buckets, &sorted);
            }
        }
        buckets_free(&buckets);
        VECTOR_FREE(&sorted);
    }
    g_rand_free(random);
}

static void sparse_buckets_merge(void **state)
{
    struct buckets buckets = {0};
    (void)state;
    for (uint64_t id = 0; id < (uint64_t)100 * BUCKET_PAIRS; id++) {
        buckets_insert(&buckets, BY_ID, (struct pair){.id = id});
    }
    assert_int_equal(buckets.directory.count, 100);
    for (uint64_t id = 0; id < (uint64_t)100 * BUCKET_PAIRS; id++) {
        if (id % 64 != 0) {
            buckets_remove(&buckets, BY_ID, (struct pair){.id = id});
        }
    }
    assert_in_range(buckets.directory.count, 2, 7);
    buckets_free(&buckets);
}

static void sorting_orders_any_spread_of_values(void **state)
{
    GRand *random = g_rand_new_with_seed(test_seed(2));
    (void)state;
    for (int shift = 0; shift < 64; shift += 7) {
        pair_vector pairs = {0};
        uint64_t sum = 0;
        for (uint64_t id = 5000; id > 0; id--) {
            uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
            VECTOR_PUSH(&pairs, (struct pair){(int64_t)bits >> shift, id});
        }
        pairs_sort(&pairs);
        for (uint32_t i = 0; i < pairs.count; i++) {
            assert_true(i == 0 || pair_before(BY_VALUE, pairs.items[i - 1], pairs.items[i]));
            sum += pairs.items[i].id;
        }
        assert_int_equal(sum, 5000 * 5001 / 2);
        VECTOR_FREE(&pairs);
    }
    g_rand_free(random);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_sorted_array_while_it_grows_and_shrinks),
        cmocka_unit_test(sparse_buckets_merge),
        cmocka_unit_test(sorting_orders_any_spread_of_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
