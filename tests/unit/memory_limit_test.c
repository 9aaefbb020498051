#include "base/memory_limit.h"
#include "support/fixture.h"

#include <sys/resource.h>

static void write_file(const char *directory, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    assert_int_equal(g_mkdir_with_parents(directory, 0700), 0);
    assert_true(g_file_set_contents(path, text, -1, nullptr));
}

static void test_cgroup_limit_is_the_lowest_of_its_ancestors(void **)
{
    g_autofree char *root = g_dir_make_tmp("belfry-test-XXXXXX", nullptr);
    g_autofree char *parent = g_build_filename(root, "system.slice", nullptr);
    g_autofree char *child = g_build_filename(parent, "belfry.service", nullptr);
    g_autofree char *version_1 = g_build_filename(root, "memory", nullptr);
    const char *membership = "0::/system.slice/belfry.service\n";

    write_file(child, "memory.max", "max\n");
    assert_int_equal(memory_get_cgroup_limit_bytes(membership, root), UINT64_MAX);
    write_file(parent, "memory.max", "3000\n");
    write_file(root, "memory.max", "4000\n");
    assert_int_equal(memory_get_cgroup_limit_bytes(membership, root), 3000);
    assert_int_equal(memory_get_cgroup_limit_bytes("0::/\n", root), 4000);

    /* In a container, the path of a version 1 cgroup does not exist below the mount point. */
    write_file(version_1, "memory.limit_in_bytes", "2000\n");
    assert_int_equal(memory_get_cgroup_limit_bytes("5:cpu:/a\n4:memory:/docker/1\n", root), 2000);

    remove_folder(version_1);
    remove_folder(child);
    remove_folder(parent);
    remove_folder(root);
}

/* Sanitizers map more than any small limit, so the limit is only lowered for a moment. */
static void test_limit_follows_the_data_limit(void **)
{
    struct rlimit original;
    uint64_t lowered_bytes = memory_get_limit_bytes() / 2;
    assert_int_equal(getrlimit(RLIMIT_DATA, &original), 0);
    assert_int_equal(setrlimit(RLIMIT_DATA, &(struct rlimit){.rlim_cur = lowered_bytes,
                                                             .rlim_max = original.rlim_max}),
                     0);
    uint64_t limit_bytes = memory_get_limit_bytes();
    assert_int_equal(setrlimit(RLIMIT_DATA, &original), 0);
    assert_int_equal(limit_bytes, lowered_bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cgroup_limit_is_the_lowest_of_its_ancestors),
        cmocka_unit_test(test_limit_follows_the_data_limit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
