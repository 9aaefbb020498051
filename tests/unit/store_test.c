/*
 * The store against an array: small and large commits, aborts, checkpoints, old snapshots, and
 * closing with commits in the write-ahead log alone, as a crash does.
 */
#include "store/layout.h"
#include "store/records.h"
#include "store/seal.h"
#include "store/wal.h"
#include "support/fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define KEYS 48
#define STEPS 1500
#define BLOCK (4 * KIB)
#define SECTOR ((size_t)512)

static const enum table used_tables[] = {TABLE_NAMES, TABLE_FLAGS};

/* 0 stands for no record. */
struct contents {
    uint64_t values[G_N_ELEMENTS(used_tables)][KEYS];
};

struct scene {
    char *directory;
    char *log_path;
    belfry_error error;
    struct store *store;
    struct txn writer;
    struct contents committed;
    GRand *random;
};

#define OK(call) assert_int_equal(call, BELFRY_OK)

static void scene_open(struct scene *scene, enum store_mode mode)
{
    OK(store_open(scene->directory, mode, &scene->store, &scene->error));
    scene->writer = (struct txn){scene->store, &scene->error};
}

static int scene_setup(void **state)
{
    struct scene *scene = *state = g_new0(struct scene, 1);
    scene->directory = g_dir_make_tmp("belfry-test-XXXXXX", NULL);
    scene->log_path = g_build_filename(scene->directory, WAL_FILE, NULL);
    scene->random = g_rand_new_with_seed(test_seed(1));
    scene_open(scene, STORE_READ_WRITE);
    return 0;
}

static int scene_teardown(void **state)
{
    struct scene *scene = *state;
    store_close(scene->store);
    remove_folder(scene->directory);
    g_rand_free(scene->random);
    g_free(scene->log_path);
    g_free(scene->directory);
    g_free(scene);
    return 0;
}

static unsigned below(struct scene *scene, unsigned end)
{
    return (unsigned)g_rand_int_range(scene->random, 0, (gint32)end);
}

static void expect_record(struct txn *txn, const struct record *record, uint64_t key,
                          uint64_t value)
{
    uint64_t found = 0;
    assert_true(record->found);
    assert_int_equal(record_number(record), key);
    OK(number_decode(txn, record, &found));
    assert_int_equal(found, value);
}

static void expect_table(struct txn *txn, enum table table, const uint64_t *values, unsigned from)
{
    struct key key;
    struct record record;
    uint64_t left = 0;
    OK(txn_count(txn, table, &left));
    OK(txn_seek(txn, table, from > 0 ? key_number(&key, from) : SLICE(""), &record));
    for (unsigned i = 0; i < KEYS; i++) {
        uint64_t value = 0;
        OK(number_load(txn, table, key_number(&key, i), &value));
        assert_int_equal(value, values[i]);
        left -= value != 0;
        if (value != 0 && i >= from) {
            expect_record(txn, &record, i, value);
            OK(txn_next(txn, &record));
        }
    }
    assert_false(record.found);
    assert_int_equal(left, 0);
}

static void expect_contents(struct scene *scene, struct txn *txn, const struct contents *contents)
{
    for (size_t i = 0; i < G_N_ELEMENTS(used_tables); i++) {
        expect_table(txn, used_tables[i], contents->values[i], 0);
        expect_table(txn, used_tables[i], contents->values[i], below(scene, KEYS));
    }
}

static void expect_committed(struct scene *scene)
{
    struct txn txn = {scene->store, &scene->error};
    OK(txn_begin_read(&txn));
    assert_int_equal(txn_version(&txn), store_version(scene->store));
    expect_contents(scene, &txn, &scene->committed);
    txn_free(&txn);
}

static void set(struct scene *scene, struct contents *contents, unsigned table, unsigned number,
                uint64_t value, size_t tail_bytes)
{
    static const char tail[LIMIT_LOGGED_COMMIT_BYTES];
    struct key key;
    char head[10];
    struct slice name = key_number(&key, number);
    contents->values[table][number] = value;
    OK(value == 0 ? txn_delete(&scene->writer, used_tables[table], name)
                  : txn_put(&scene->writer, used_tables[table], name,
                            (struct slice){head, (size_t)(write_varint(head, value) - head)},
                            (struct slice){tail, tail_bytes}));
}

static void write_at_random(struct scene *scene)
{
    struct contents contents = scene->committed;
    uint64_t version = store_version(scene->store);
    unsigned writes = below(scene, 50) == 0 ? LIMIT_OVERLAY_REVISIONS / 2 : 1 + below(scene, 6);
    OK(txn_begin_write(&scene->writer));
    expect_contents(scene, &scene->writer, &contents);
    for (unsigned i = 0; i < writes; i++) {
        size_t most_bytes = below(scene, 20 * writes) == 0 ? LIMIT_LOGGED_COMMIT_BYTES : 8;
        set(scene, &contents, below(scene, 2), below(scene, KEYS),
            below(scene, 3) > 0 ? 1 + below(scene, 1000000) : 0, below(scene, most_bytes + 1));
    }
    if (below(scene, 10) == 0) {
        txn_end(&scene->writer);
        return;
    }
    if (below(scene, 60) == 0) {
        txn_ask_checkpoint(&scene->writer);
    }
    OK(txn_commit(&scene->writer));
    assert_true(store_version(scene->store) > version);
    scene->committed = contents;
}

static void reopen(struct scene *scene, enum store_mode mode)
{
    store_close(scene->store);
    scene_open(scene, mode);
    expect_committed(scene);
}

static void it_behaves_as_an_array(void **state)
{
    struct scene *scene = *state;
    unsigned recoveries = 0;
    for (unsigned steps = 0; steps < STEPS;) {
        struct txn old = {scene->store, &scene->error};
        struct contents then = scene->committed;
        OK(txn_begin_read(&old));
        for (unsigned left = 1 + below(scene, 20); left > 0; left--, steps++) {
            write_at_random(scene);
            expect_committed(scene);
        }
        expect_contents(scene, &old, &then);
        txn_free(&old);
        if (below(scene, 5) == 0) {
            recoveries += store_owes_checkpoint(scene->store);
            reopen(scene, STORE_READ_ONLY);
            reopen(scene, STORE_READ_WRITE);
        }
    }
    assert_true(recoveries > 5);
}

static void commit_one(struct scene *scene, unsigned number)
{
    OK(txn_begin_write(&scene->writer));
    set(scene, &scene->committed, 0, number, 1, 0);
    OK(txn_commit(&scene->writer));
}

/* The first commit is a checkpoint. Each of the next three takes one block of the log. */
static char *log_of_three(struct scene *scene, gsize *size)
{
    char *bytes = NULL;
    for (unsigned number = 0; number < 4; number++) {
        commit_one(scene, number);
    }
    assert_true(g_file_get_contents(scene->log_path, &bytes, size, NULL));
    return bytes;
}

static belfry_status open_with_log(struct scene *scene, const char *bytes, gsize size)
{
    g_clear_pointer(&scene->store, store_close);
    assert_true(g_file_set_contents(scene->log_path, bytes, (gssize)size, NULL));
    return store_open(scene->directory, STORE_READ_ONLY, &scene->store, &scene->error);
}

static void only_the_last_entry_may_be_torn(void **state)
{
    struct scene *scene = *state;
    gsize size = 0;
    g_autofree char *bytes = log_of_three(scene, &size);
    for (size_t offset = 0; offset < 20; offset++) {
        bytes[BLOCK + offset] ^= 1;
        assert_int_equal(open_with_log(scene, bytes, size), BELFRY_DAMAGED);
        assert_non_null(strstr(scene->error.message, "byte 4096 of data.wal"));
        bytes[BLOCK + offset] ^= 1;
    }
    assert_int_equal(open_with_log(scene, bytes, BLOCK), BELFRY_DAMAGED);
    memset(bytes + 2 * BLOCK, 0, SECTOR);
    OK(open_with_log(scene, bytes, size));
    scene->committed.values[0][3] = 0;
    expect_committed(scene);
}

static void damage_to_the_last_entry_is_told_from_a_tear(void **state)
{
    struct scene *scene = *state;
    gsize size = 0;
    g_autofree char *bytes = NULL;
    commit_one(scene, 0);
    struct contents before = scene->committed;
    OK(txn_begin_write(&scene->writer));
    set(scene, &scene->committed, 0, 1, 1, 10 * SECTOR);
    OK(txn_commit(&scene->writer));
    assert_true(g_file_get_contents(scene->log_path, &bytes, &size, NULL));
    OK(open_with_log(scene, bytes, size));
    expect_committed(scene);

    for (size_t offset = 0; offset < 20; offset++) {
        bytes[offset] ^= 1;
        assert_int_equal(open_with_log(scene, bytes, size), BELFRY_DAMAGED);
        bytes[offset] ^= 1;
    }
    scene->committed = before;
    for (char *sector = bytes; sector < bytes + 11 * SECTOR; sector += SECTOR) {
        char kept[SECTOR];
        memcpy(kept, sector, SECTOR);
        sector[20] ^= 1;
        assert_int_equal(open_with_log(scene, bytes, size), BELFRY_DAMAGED);
        memset(sector, 0, SECTOR);
        OK(open_with_log(scene, bytes, size));
        expect_committed(scene);
        memcpy(sector, kept, SECTOR);
    }
}

static void a_log_from_before_a_checkpoint_is_passed_over(void **state)
{
    struct scene *scene = *state;
    gsize size = 0;
    g_autofree char *bytes = log_of_three(scene, &size);
    OK(txn_begin_write(&scene->writer));
    set(scene, &scene->committed, 0, 2, 0, 0);
    txn_ask_checkpoint(&scene->writer);
    OK(txn_commit(&scene->writer));
    reopen(scene, STORE_READ_ONLY);
    assert_false(g_file_test(scene->log_path, G_FILE_TEST_EXISTS));
    OK(open_with_log(scene, bytes, size));
    expect_committed(scene);
}

/* Each small record lies in a page of its own, so a few bytes of log would dirty the whole table.
 */
static void the_reserve_covers_a_checkpoint_of_scattered_writes(void **state)
{
    static const char filler[1900];
    const uint64_t pages = RESERVE_BYTES / 4096;
    struct scene *scene = *state;
    struct txn *txn = &scene->writer;
    struct key key;
    OK(txn_begin_write(txn));
    for (uint64_t i = 0; i < 3 * pages; i++) {
        OK(txn_append(txn, TABLE_NAMES, key_number(&key, i), SLICE("old"),
                      (struct slice){filler, i % 3 > 0 ? sizeof filler : 0}));
    }
    OK(txn_commit(txn));
    uint64_t bytes_before = store_file_bytes(scene->store);
    for (uint64_t page = 0; store_file_bytes(scene->store) == bytes_before;) {
        OK(txn_begin_write(txn));
        for (int i = 0; i < 32; i++, page++) {
            OK(txn_put(txn, TABLE_NAMES, key_number(&key, page % pages * 3), SLICE("new"),
                       SLICE("")));
        }
        OK(txn_commit(txn));
    }
    assert_in_range(store_file_bytes(scene->store) - bytes_before, MIB, RESERVE_BYTES / 2);
}

static void prefetch_some(struct scene *scene, struct txn *txn, unsigned end)
{
    uint64_t numbers[PREFETCH_RECORDS];
    for (size_t i = 0; i < PREFETCH_RECORDS; i++) {
        numbers[i] = below(scene, end);
    }
    txn_prefetch(txn, TABLE_PAYLOADS, numbers, below(scene, PREFETCH_RECORDS + 1));
}

/* The pages, other than LMDB's own, whose last key is a number above `least`. */
static number_vector pages_of_numbers(int file, size_t page_bytes, uint64_t least)
{
    g_autofree struct page *page = g_malloc(page_bytes);
    number_vector found = {0};
    for (size_t i = META_PAGES; pread(file, page, page_bytes, (off_t)(i * page_bytes)) > 0; i++) {
        struct slice key =
            page_is_packed(page, page_bytes) ? key_at(page, node_count(page) - 1) : SLICE("");
        if (key.size == 8 && key.data[0] == 0 && read_be64(key.data) > least) {
            VECTOR_PUSH(&found, i);
        }
    }
    return found;
}

enum { RECORDS = 20000, RECORD_BYTES = 300 };

/* The odd numbers, in a tree of three levels. */
static void store_payloads(struct scene *scene)
{
    static const char filler[RECORD_BYTES];
    struct key key;
    OK(txn_begin_write(&scene->writer));
    for (uint64_t i = 0; i < RECORDS; i++) {
        OK(txn_append(&scene->writer, TABLE_PAYLOADS, key_number(&key, 2 * i + 1),
                      (struct slice){filler, sizeof filler}, SLICE("")));
    }
    OK(txn_commit(&scene->writer));
}

static void prefetching_comes_upon_every_record(void **state)
{
    struct scene *scene = *state;
    struct txn reader = {scene->store, &scene->error};
    OK(txn_begin_read(&reader));
    assert_int_equal(txn_prefetch(&reader, TABLE_PAYLOADS, (uint64_t[]){1}, 1), 0);
    txn_end(&reader);
    store_payloads(scene);
    OK(txn_begin_read(&reader));
    for (uint64_t id = 0; id < RECORDS; id++) {
        const uint64_t numbers[] = {id, id + RECORDS, (uint64_t)4 * RECORDS};
        assert_int_equal(txn_prefetch(&reader, TABLE_PAYLOADS, numbers, 3), id % 2 * 2);
    }
    txn_free(&reader);
}

/* It would end this process if it strayed from the file. */
static void prefetching_stays_within_pages_of_noise(void **state)
{
    struct scene *scene = *state;
    struct txn reader = {scene->store, &scene->error};
    store_payloads(scene);
    const size_t page_bytes = SMALLEST_PAGE_BYTES;
    g_autofree char *path = g_build_filename(scene->directory, BELFRY_DATA_FILE, NULL);
    char noise[LARGEST_PAGE_BYTES];
    int file = open(path, O_RDWR | O_CLOEXEC);
    number_vector pages = pages_of_numbers(file, page_bytes, 2);
    assert_true(pages.count > (size_t)RECORDS * RECORD_BYTES / page_bytes);
    OK(txn_begin_read(&reader));
    while (pages.count > 0) {
        uint32_t victim = below(scene, pages.count);
        for (size_t i = 0; i < page_bytes; i++) {
            noise[i] = (char)below(scene, 256);
        }
        assert_true(pwrite(file, noise, page_bytes, (off_t)(pages.items[victim] * page_bytes)) > 0);
        pages.items[victim] = pages.items[--pages.count];
        prefetch_some(scene, &reader, 2 * RECORDS);
    }
    txn_free(&reader);
    VECTOR_FREE(&pages);
    close(file);
}

/* Replaces the store with an empty one, as release 0.1 made it with memory pages of that size. */
static void recreate_with_page_size(struct scene *scene, size_t page_bytes)
{
    g_autofree char *path = g_build_filename(scene->directory, BELFRY_DATA_FILE, NULL);
    g_autofree char *pages = g_malloc0(META_PAGES * page_bytes);
    store_close(scene->store);
    for (size_t i = 0; i < META_PAGES; i++) {
        struct meta meta = meta_make_initial(i, page_bytes);
        memcpy(pages + i * page_bytes, &meta, sizeof meta);
    }
    assert_true(g_file_set_contents(path, pages, (gssize)(META_PAGES * page_bytes), NULL));

    MDB_env *environment = NULL;
    MDB_txn *txn = NULL;
    MDB_dbi tables[TABLE_COUNT];
    OK(mdb_env_create(&environment));
    OK(mdb_env_set_maxdbs(environment, TABLE_COUNT));
    OK(mdb_env_set_mapsize(environment, MIB));
    OK(mdb_env_open(environment, scene->directory, MDB_NOLOCK, 0600));
    OK(mdb_txn_begin(environment, NULL, 0, &txn));
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        OK(mdb_dbi_open(txn, table_name(table), MDB_CREATE, &tables[table]));
    }
    struct key buffer;
    struct slice key = key_number(&buffer, FORMAT_KEY);
    struct slice format = SLICE("\1");
    MDB_val value = {sealed_bytes(format, SLICE(""))};
    OK(mdb_put(txn, tables[TABLE_META], &(MDB_val){key.size, buffer.bytes}, &value, MDB_RESERVE));
    record_seal(value.mv_data, TABLE_META, key, format, SLICE(""));
    OK(mdb_txn_commit(txn));
    mdb_env_close(environment);

    scene->committed = (struct contents){};
    scene_open(scene, STORE_READ_WRITE);
}

/*
 * ITS#9806: fills a leaf with two large records and then 30 small ones. Splitting it by node count
 * leaves no space for a record of almost a 16th of a page beside the large ones.
 */
static void a_leaf_of_uneven_records_splits_at_any_page_size(void **state)
{
    struct scene *scene = *state;
    for (size_t page_bytes = SMALLEST_PAGE_BYTES; page_bytes <= LARGEST_PAGE_BYTES;
         page_bytes *= 2) {
        recreate_with_page_size(scene, page_bytes);
        OK(txn_begin_write(&scene->writer));
        for (unsigned number = 32; number > 0; number--) {
            set(scene, &scene->committed, 0, number, 1, number <= 2 ? page_bytes / 2 - 400 : 0);
        }
        OK(txn_commit(&scene->writer));
        OK(txn_begin_write(&scene->writer));
        set(scene, &scene->committed, 0, 0, 1, page_bytes / 16 - 40);
        OK(txn_commit(&scene->writer));

        /* Replaying the write-ahead log repeats the split. */
        assert_true(store_owes_checkpoint(scene->store));
        reopen(scene, STORE_READ_WRITE);
        commit_one(scene, KEYS - 1);
        reopen(scene, STORE_READ_ONLY);
    }
}

static void a_store_with_large_pages_behaves_as_an_array(void **state)
{
    recreate_with_page_size(*state, LARGEST_PAGE_BYTES);
    it_behaves_as_an_array(state);
}

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* LMDB 0.9.24 never frees a transaction's list of spilled pages. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:mdb_midl_alloc";
}
#endif

/* Before LMDB allocates pages for a value of `huge.size` bytes, it spills its dirty ones. */
static void a_short_write_during_a_spill_is_lack_of_space(void **state)
{
    struct scene *scene = *state;
    struct key key;
    struct rlimit original_limit;
    void *zeros = mmap(NULL, 300 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct slice huge = {zeros, 300 * MIB};
    OK(txn_begin_write(&scene->writer));
    OK(txn_put(&scene->writer, TABLE_NAMES, key_number(&key, 1), SLICE(""),
               (struct slice){zeros, MIB}));

    OK(getrlimit(RLIMIT_FSIZE, &original_limit));
    (void)signal(SIGXFSZ, SIG_IGN);
    OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB / 2, original_limit.rlim_max}));
    belfry_status status =
        txn_put(&scene->writer, TABLE_NAMES, key_number(&key, 2), SLICE(""), huge);
    OK(setrlimit(RLIMIT_FSIZE, &original_limit));
    txn_end(&scene->writer);
    munmap(zeros, huge.size);

    assert_int_equal(status, BELFRY_FULL);
    commit_one(scene, 0);
    reopen(scene, STORE_READ_ONLY);
}

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, scene_setup, scene_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(it_behaves_as_an_array),
        SCENE_TEST(a_store_with_large_pages_behaves_as_an_array),
        SCENE_TEST(a_leaf_of_uneven_records_splits_at_any_page_size),
        SCENE_TEST(a_short_write_during_a_spill_is_lack_of_space),
        SCENE_TEST(the_reserve_covers_a_checkpoint_of_scattered_writes),
        SCENE_TEST(prefetching_comes_upon_every_record),
        SCENE_TEST(prefetching_stays_within_pages_of_noise),
        SCENE_TEST(only_the_last_entry_may_be_torn),
        SCENE_TEST(damage_to_the_last_entry_is_told_from_a_tear),
        SCENE_TEST(a_log_from_before_a_checkpoint_is_passed_over)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
