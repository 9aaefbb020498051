/*
 * Damages a small store, one way at a time. The check must come to an end and name a fault, unless
 * the damage is harmless: then the store gives all its answers and takes writes. Whatever the check
 * says, an engine gives the right answer or an error.
 */
#include "reliability/story.h"
#include "store/pages.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#define META_BYTES 152       /* LMDB's, at the start of each of the first two pages */
#define PAGE_HEADER_BYTES 24 /* with the offsets of the first records */
#define PAGE_KIND_OFFSET 10

enum outcome { SOUND = 10, FAULTY, WRONG };

static struct {
    char *directory;
    char *file;
    char *bytes;
    size_t size;
    char **answers;
    GString *faults;
    GRand *random;
} store;

struct tally {
    int harmless;
    int named;
};

static enum outcome check_store(void)
{
    belfry_error error;
    g_string_truncate(store.faults, 0);
    if (belfry_check(store.directory, collect_fault, store.faults, &error) == BELFRY_OK) {
        return SOUND;
    }
    return error.status == BELFRY_DAMAGED && store.faults->len > 0 ? FAULTY : WRONG;
}

/* As the start of a store with too many payloads to read does it. */
static belfry_status verify_without_payloads(void)
{
    belfry_error error;
    size_t page_bytes = 0;
    uint64_t data_bytes = 0;
    int file = open(store.file, O_RDONLY);
    belfry_status status = pages_verify(file, 0, &page_bytes, &data_bytes, &error);
    close(file);
    return status;
}

static enum outcome compare_answers(belfry_reader *reader)
{
    g_auto(GStrv) answers = story_answers(reader);
    enum outcome outcome = SOUND;
    for (size_t i = 0; answers[i] != NULL; i++) {
        if (strcmp(answers[i], STORY_DAMAGED) == 0) {
            outcome = FAULTY;
        } else if (strcmp(answers[i], store.answers[i]) != 0) {
            print_error("answer %zu is %.500s\n", i, answers[i]);
            return WRONG;
        }
    }
    return outcome;
}

/* The writes go to a tenant that no question is about, and reuse free pages. */
static enum outcome write_elsewhere(belfry_reader *reader)
{
    const struct slice body = SLICE("{\"labels\":[\"new\"]}");
    belfry_error error;
    for (char user[] = "a"; user[0] < 'e'; user[0]++) {
        belfry_request request = {BELFRY_PUT_USER, "other", user, .body = body.data, body.size};
        if (belfry_write(reader, &request, NULL, &error) != BELFRY_OK) {
            return FAULTY;
        }
    }
    return SOUND;
}

static int use_store(void *context G_GNUC_UNUSED)
{
    belfry *engine = NULL;
    belfry_error error;
    if (story_open(store.directory, &engine, &error) != BELFRY_OK) {
        return error.status == BELFRY_DAMAGED ? FAULTY : WRONG;
    }
    belfry_reader *reader = belfry_reader_new(engine, BELFRY_PATIENT);
    enum outcome before = compare_answers(reader);
    enum outcome written = write_elsewhere(reader);
    enum outcome after = compare_answers(reader);
    belfry_reader_free(reader);
    belfry_close(engine);
    return (int)MAX(MAX(before, written), after);
}

static void try_file(const char *bytes, size_t size, size_t offset, struct tally *tally)
{
    assert_true(g_file_set_contents(store.file, bytes, (gssize)size, NULL));
    enum outcome checked = check_store();
    if (verify_without_payloads() != BELFRY_OK) {
        assert_int_equal(checked, FAULTY);
    } else if (checked == FAULTY) {
        assert_true(size == store.size);
    }
    int status = run_in_child(use_store, NULL);
    int used = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    if (checked == SOUND ? used != SOUND || check_store() != SOUND
                         : checked == WRONG || (used != SOUND && used != FAULTY)) {
        fail_msg("byte %zu: check %d, wait status %#x\n%s", offset, checked, (unsigned)status,
                 store.faults->str);
    }
    ++*(checked == SOUND ? &tally->harmless : &tally->named);
}

static size_t below(size_t end)
{
    return (size_t)g_rand_int_range(store.random, 0, (gint32)end);
}

/* Changes one bit of a byte, or several. */
static void try_change(size_t offset, struct tally *tally)
{
    g_autofree char *copy = g_memdup2(store.bytes, store.size);
    copy[offset] = (char)(copy[offset] ^ (below(2) ? 1U << below(8) : 1 + below(255)));
    try_file(copy, store.size, offset, tally);
}

static void report(const struct tally *tally)
{
    print_message("%d named, %d harmless\n", tally->named, tally->harmless);
    assert_true(tally->named > 0);
}

static void any_byte_changes(void **state G_GNUC_UNUSED)
{
    struct tally tally = {0};
    for (int left = LONG_FORM ? 3000 : 40; left > 0; left--) {
        try_change(below(store.size), &tally);
    }
    report(&tally);
}

static void a_page_header_changes(void **state G_GNUC_UNUSED)
{
    struct tally tally = {0};
    size_t page_bytes = (size_t)getpagesize();
    for (size_t offset = 0; offset < store.size; offset++) {
        size_t header_bytes = offset < 2 * page_bytes ? META_BYTES : PAGE_HEADER_BYTES;
        if (offset % page_bytes < header_bytes && (LONG_FORM || below(30) == 0)) {
            try_change(offset, &tally);
        }
    }
    report(&tally);
}

/* A changed key of a branch harms no record, but it leads searches astray. */
static void a_branch_changes(void **state G_GNUC_UNUSED)
{
    struct tally tally = {0};
    size_t page_bytes = (size_t)getpagesize();
    for (size_t page = 0; page < store.size; page += page_bytes) {
        bool is_branch = store.bytes[page + PAGE_KIND_OFFSET] == 1;
        for (size_t back = LONG_FORM ? 1 : 9; is_branch && back <= (LONG_FORM ? 64 : 16); back++) {
            try_change(page + page_bytes - back, &tally);
        }
    }
    report(&tally);
}

static void a_page_is_zeroed(void **state G_GNUC_UNUSED)
{
    struct tally tally = {0};
    size_t page_bytes = (size_t)getpagesize();
    for (size_t offset = 0; offset < store.size; offset += (LONG_FORM ? 1 : 3) * page_bytes) {
        g_autofree char *copy = g_memdup2(store.bytes, store.size);
        memset(copy + offset, 0, page_bytes);
        try_file(copy, store.size, offset, &tally);
    }
    report(&tally);
}

static void the_file_is_cut_short(void **state G_GNUC_UNUSED)
{
    struct tally tally = {0};
    for (size_t size = 0; size < store.size; size += LONG_FORM ? 512 : 14336) {
        try_file(store.bytes, size, size, &tally);
    }
    report(&tally);
}

static int make_store(void **state G_GNUC_UNUSED)
{
    belfry *engine = NULL;
    belfry_error error;
    store.directory = g_dir_make_tmp("belfry-test-XXXXXX", NULL);
    store.file = g_build_filename(store.directory, BELFRY_DATA_FILE, NULL);
    store.faults = g_string_new(NULL);
    store.random = g_rand_new_with_seed(test_seed(1));
    assert_int_equal(story_open(store.directory, &engine, &error), BELFRY_OK);
    belfry_reader *reader = belfry_reader_new(engine, BELFRY_PATIENT);
    for (size_t step = 0; step < story_length(); step++) {
        assert_int_equal(story_step(reader, step, &error), BELFRY_OK);
    }
    store.answers = story_answers(reader);
    belfry_reader_free(reader);
    belfry_close(engine);
    return g_file_get_contents(store.file, &store.bytes, &store.size, NULL) ? 0 : -1;
}

static int remove_store(void **state G_GNUC_UNUSED)
{
    remove_folder(store.directory);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_byte_changes), cmocka_unit_test(a_page_header_changes),
        cmocka_unit_test(a_branch_changes), cmocka_unit_test(a_page_is_zeroed),
        cmocka_unit_test(the_file_is_cut_short)};
    return cmocka_run_group_tests(tests, make_store, remove_store);
}
