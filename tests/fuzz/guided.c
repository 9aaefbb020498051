/* libFuzzer's entry. FUZZ_TARGET names the target, and its seeds go into the folder FUZZ_CORPUS. */
#include "fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct target *target;

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    const char *corpus = g_getenv("FUZZ_CORPUS");
    target = target_named(g_getenv("FUZZ_TARGET"));
    for (int i = 0; corpus != NULL && target->seeds[i] != NULL; i++) {
        g_autofree char *path = g_strdup_printf("%s/seed-%d", corpus, i);
        belfry_buffer bytes = {0};
        seed_bytes(target->seeds[i], &bytes);
        ASSERT(g_file_set_contents_full(path, bytes.data, (gssize)bytes.size,
                                        G_FILE_SET_CONTENTS_NONE, 0600, NULL));
        belfry_buffer_free(&bytes);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run((struct slice){(const char *)data, size});
    return 0;
}
