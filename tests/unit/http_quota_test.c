/* What requests in flight may hold. */
#include "http/quota.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const belfry_user ann = {NULL, "ann"};
static const belfry_user ann_of_acme = {"acme", "ann"};

static int make_quota(void **state)
{
    *state = quota_new((struct amounts){{[RESOURCE_BYTES] = 100}},
                       (struct amounts){{[RESOURCE_BYTES] = 40}});
    return 0;
}

static int free_quota(void **state)
{
    assert_int_equal(quota_used(*state).of[RESOURCE_BYTES], 0);
    quota_free(*state);
    return 0;
}

static enum quota_verdict hold(void **state, struct holding *holding, const belfry_user *user,
                               uint64_t bytes)
{
    return quota_hold(*state, holding, user, RESOURCE_BYTES, bytes);
}

static void a_user_has_a_share_and_all_have_a_bound(void **state)
{
    struct holding holdings[4] = {0};
    assert_int_equal(hold(state, &holdings[0], &ann, 30), QUOTA_GRANTED);
    assert_int_equal(hold(state, &holdings[1], &ann, 11), QUOTA_USER_FULL);
    assert_int_equal(hold(state, &holdings[1], &ann, 10), QUOTA_GRANTED);
    assert_int_equal(hold(state, &holdings[2], &ann_of_acme, 10), QUOTA_GRANTED);
    assert_int_equal(hold(state, &holdings[3], NULL, 51), QUOTA_SERVER_FULL);
    assert_int_equal(hold(state, &holdings[3], NULL, 50), QUOTA_GRANTED);
    assert_int_equal(hold(state, &holdings[2], &ann_of_acme, 11), QUOTA_SERVER_FULL);
    assert_int_equal(quota_used(*state).of[RESOURCE_BYTES], 100);

    quota_release(*state, &holdings[0]);
    assert_int_equal(hold(state, &holdings[1], &ann, 40), QUOTA_GRANTED);
    for (size_t i = 0; i < 4; i++) {
        quota_release(*state, &holdings[i]);
    }
}

static void the_only_holder_may_pass_a_limit(void **state)
{
    struct holding first = {0};
    struct holding second = {0};
    assert_int_equal(hold(state, &first, &ann, 500), QUOTA_GRANTED);
    assert_int_equal(hold(state, &second, NULL, 1), QUOTA_SERVER_FULL);
    assert_int_equal(hold(state, &first, &ann, 99), QUOTA_GRANTED);
    assert_int_equal(hold(state, &second, NULL, 1), QUOTA_GRANTED);
    assert_int_equal(hold(state, &first, &ann, 100), QUOTA_SERVER_FULL);
    quota_release(*state, &first);
    quota_release(*state, &second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_user_has_a_share_and_all_have_a_bound, make_quota,
                                        free_quota),
        cmocka_unit_test_setup_teardown(the_only_holder_may_pass_a_limit, make_quota, free_quota),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
