#include "import/copies.h"
#include "support/fixture.h"

#include <sodium.h>

/* Adds "early", then fills the first table, and returns the number of the second "late". */
static uint32_t count_past_first_table(struct copies *copies)
{
    assert_int_equal(copies_add(copies, "", SLICE("early")).number, 1);
    copies->free_count = 0; /* instead of hashing COPIES_FIRST_TABLE_CAPACITY texts */
    copies_add(copies, "", SLICE("late"));
    assert_int_equal(copies_add(copies, "", SLICE("early")).number, 2);
    uint32_t number = copies_add(copies, "", SLICE("late")).number;
    copies_clear(copies);
    return number;
}

static void test_repeat_is_counted_past_the_first_table(void **)
{
    assert_int_equal(count_past_first_table(&(struct copies){}), 2);
}

static void test_bounded_counter_skips_new_texts_past_the_first_table(void **)
{
    assert_int_equal(count_past_first_table(&(struct copies){.is_bounded = true}), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_repeat_is_counted_past_the_first_table),
        cmocka_unit_test(test_bounded_counter_skips_new_texts_past_the_first_table),
    };
    return sodium_init() < 0 ? 1 : cmocka_run_group_tests(tests, nullptr, nullptr);
}
