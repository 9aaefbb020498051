#include "query/recent.h"
#include "support/fixture.h"

static void keep(struct recent *recent, uint64_t id, uint64_t edition, struct slice payload)
{
    recent_keep(recent, id, edition, payload);
    recent_keep(recent, id, edition, payload);
}

static void outdated_copies_give_up_their_room(void **state)
{
    struct recent recent = {0};
    (void)state;
    for (uint64_t id = 1; id <= RECENT_SLOTS; id++) {
        keep(&recent, id, id, SLICE("text"));
        assert_true(slice_equal(recent_find(&recent, id, id), SLICE("text")));
        assert_int_equal(recent_find(&recent, id, id + 1).size, 0);
        assert_int_equal(recent_find(&recent, id - 1, id).size, 0);
    }
    assert_int_equal(recent.used, strlen("text"));
    recent_free(&recent);
}

static void a_copy_is_right_or_absent_when_the_room_is_used_again(void **state)
{
    struct recent recent = {0};
    char text[RECENT_PAYLOAD_BYTES] = {0};
    size_t absent = 0;
    (void)state;
    for (uint64_t id = 1; id <= RECENT_SLOTS; id++) {
        memcpy(text, &id, sizeof id);
        keep(&recent, id, 7, (struct slice){text, sizeof text});
    }
    for (uint64_t id = 1; id <= RECENT_SLOTS; id++) {
        struct slice found = recent_find(&recent, id, 7);
        memcpy(text, &id, sizeof id);
        absent += found.size == 0;
        assert_true(found.size == 0 || slice_equal(found, (struct slice){text, sizeof text}));
    }
    assert_int_equal(absent, RECENT_SLOTS - RECENT_BYTES / sizeof text);
    recent_free(&recent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outdated_copies_give_up_their_room),
        cmocka_unit_test(a_copy_is_right_or_absent_when_the_room_is_used_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
