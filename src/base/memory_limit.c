#include "base/memory_limit.h"

#include <glib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Returns the number in a file, or UINT64_MAX if the file is missing or contains "max". */
static uint64_t read_limit_file(const char *path)
{
    g_autofree char *text = nullptr;
    return g_file_get_contents(path, &text, nullptr, nullptr) && g_ascii_isdigit(text[0])
               ? g_ascii_strtoull(text, nullptr, 10)
               : UINT64_MAX;
}

/* Returns the minimum of `file_name` in `cgroup_path` and its ancestors. Truncates the path. */
static uint64_t read_inherited_limit(const char *root, char *cgroup_path, const char *file_name)
{
    uint64_t min_bytes = UINT64_MAX;
    for (char *end = cgroup_path + strlen(cgroup_path); end != nullptr;
         end = strrchr(cgroup_path, '/')) {
        *end = '\0';
        g_autofree char *path = g_build_filename(root, cgroup_path, file_name, nullptr);
        uint64_t limit_bytes = read_limit_file(path);
        min_bytes = MIN(min_bytes, limit_bytes);
    }
    return min_bytes;
}

uint64_t memory_get_cgroup_limit_bytes(const char *membership, const char *mount_path)
{
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    uint64_t min_bytes = UINT64_MAX;
    for (char **line = lines; *line != nullptr; line++) {
        /* A line is ID:CONTROLLER:PATH. Version 2 has one hierarchy, with no controller name. */
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 &&
            (fields[1][0] == '\0' || g_str_equal(fields[1], "memory"))) {
            g_autofree char *root = g_build_filename(mount_path, fields[1], nullptr);
            uint64_t limit_bytes = read_inherited_limit(
                root, fields[2], fields[1][0] == '\0' ? "memory.max" : "memory.limit_in_bytes");
            min_bytes = MIN(min_bytes, limit_bytes);
        }
    }
    return min_bytes;
}

static uint64_t get_resource_limit(int resource)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

uint64_t memory_get_limit_bytes(void)
{
    g_autofree char *membership = nullptr;
    g_file_get_contents("/proc/self/cgroup", &membership, nullptr, nullptr);
    const uint64_t limits[] = {
        (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
        memory_get_cgroup_limit_bytes(membership != nullptr ? membership : "", "/sys/fs/cgroup"),
        get_resource_limit(RLIMIT_DATA),
        get_resource_limit(RLIMIT_AS) / 2,
    };
    uint64_t min_bytes = UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        min_bytes = MIN(min_bytes, limits[i]);
    }
    return min_bytes;
}
