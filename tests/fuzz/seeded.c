/* Runs each fuzz target on its seeds, and on random edits of them. */
#include "fuzz/fuzz.h"
#include "support/fixture.h"

#define MOST_EDITS 3
#define LONGEST_SPLICE 24

static size_t below(GRand *random, size_t end)
{
    return (size_t)g_rand_int_range(random, 0, (gint32)end);
}

/* Replaces a few bytes by any byte, by a digit, or by a piece of `donor`. */
static void edit(GRand *random, GString *input, struct slice donor)
{
    size_t at = below(random, input->len + 1);
    size_t from = below(random, donor.size);
    size_t erased = below(random, MIN(input->len - at, 2) + 1);
    size_t spliced = below(random, MIN(donor.size - from, LONGEST_SPLICE) + 1);
    g_string_erase(input, (gssize)at, (gssize)erased);
    switch (below(random, 3)) {
    case 0:
        g_string_insert_c(input, (gssize)at, (char)below(random, 256));
        break;
    case 1:
        g_string_insert_c(input, (gssize)at, (char)('0' + below(random, 10)));
        break;
    default:
        g_string_insert_len(input, (gssize)at, donor.data + from, (gssize)spliced);
    }
}

/* The copy has no spare byte, so that a sanitizer sees a read past its end. */
static void run_exactly(const struct target *target, const GString *input)
{
    size_t lead = input->len == 0;
    g_autofree char *copy = g_malloc(lead + input->len);
    target->run((struct slice){memcpy(copy + lead, input->str, input->len), input->len});
}

static void run_target(void **state)
{
    const struct target *target = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(test_seed(1));
    size_t seeds = g_strv_length((char **)target->seeds);
    belfry_buffer seed = {0};
    belfry_buffer donor = {0};
    for (size_t run = 0; run < seeds + (size_t)target->quick_runs; run++) {
        seed.size = donor.size = 0;
        seed_bytes(target->seeds[run % seeds], &seed);
        seed_bytes(target->seeds[below(random, seeds)], &donor);
        g_autoptr(GString) input = g_string_new_len(seed.data, (gssize)seed.size);
        for (size_t left = run < seeds ? 0 : 1 + below(random, MOST_EDITS); left > 0; left--) {
            edit(random, input, buffer_slice(&donor));
        }
        run_exactly(target, input);
    }
    belfry_buffer_free(&seed);
    belfry_buffer_free(&donor);
}

int main(void)
{
#define TARGET_TEST(name) {#name, run_target, .initial_state = (void *)&name##_target},
    const struct CMUnitTest tests[] = {FUZZ_TARGETS(TARGET_TEST)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
