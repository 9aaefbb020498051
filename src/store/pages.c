#include "store/pages.h"

#include "store/environment.h"
#include "store/layout.h"
#include "store/mapping.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct file {
    int descriptor;
    size_t budget_bytes;
    belfry_error *error;
    struct meta meta;
    size_t page_bytes;
    size_t whole_pages;
    uint8_t *claimed; /* a bit for each page */
    size_t claimed_pages;
    size_t last_freeing_commit;
};

struct descent;
typedef belfry_status (*record_visitor)(struct descent *descent, struct slice key,
                                        struct slice value);

/* The walk of one tree. */
struct descent {
    struct file *file;
    const char *name;
    struct tree tree;
    record_visitor visit; /* may be NULL */
    uint16_t node_flags;
    bool skips_leaves;
    size_t page; /* the one being read */
    struct tree counted;
};

static belfry_status fault(const struct descent *descent, const char *what)
{
    return FAIL(descent->file->error, BELFRY_DAMAGED, "page %zu of " BELFRY_DATA_FILE ", in %s, %s",
                descent->page, descent->name, what);
}

static belfry_status expect(const struct descent *descent, bool sound, const char *what)
{
    return sound ? BELFRY_OK : fault(descent, what);
}

static belfry_status cut_short(const struct file *file)
{
    return FAIL(file->error, BELFRY_DAMAGED, BELFRY_DATA_FILE " has been cut short");
}

static belfry_status read_at(const struct file *file, size_t offset, void *bytes, size_t size)
{
    ssize_t got = pread(file->descriptor, bytes, size, (off_t)offset);
    if (got < 0) {
        return store_status(errno, "read " BELFRY_DATA_FILE, file->error);
    }
    return (size_t)got == size ? BELFRY_OK : cut_short(file);
}

static belfry_status claim(struct descent *descent, size_t page)
{
    struct file *file = descent->file;
    file->claimed_pages++;
    return expect(
        descent, page >= META_PAGES && page <= file->meta.last_page && bit_set(file->claimed, page),
        "leads to a page that does not exist or has another use");
}

static belfry_status claim_stored(struct descent *descent, size_t page)
{
    TRY(claim(descent, page));
    return page < descent->file->whole_pages ? BELFRY_OK : cut_short(descent->file);
}

static belfry_status walk_overflow(struct descent *descent, struct slice key, size_t first,
                                   size_t size)
{
    struct file *file = descent->file;
    struct page page;
    TRY(claim_stored(descent, first));
    TRY(read_at(file, first * file->page_bytes, &page, sizeof page));
    TRY(expect(descent,
               page.number == first && page.kind == PAGE_OVERFLOW &&
                   (uint64_t)page.run_pages * file->page_bytes >= sizeof page + size,
               "has a large value whose pages are malformed"));
    for (size_t i = 1; i < page.run_pages; i++) {
        TRY(claim_stored(descent, first + i));
    }
    descent->counted.overflow_pages += page.run_pages;
    if (descent->visit == NULL) {
        return BELFRY_OK;
    }
    g_autofree char *value = g_malloc(size);
    TRY(read_at(file, first * file->page_bytes + sizeof page, value, size));
    return descent->visit(descent, key, (struct slice){value, size});
}

static size_t number_at(const char *bytes)
{
    size_t number = 0;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static belfry_status walk_record(struct descent *descent, const char *at, struct node node)
{
    struct slice key = {at + sizeof node, node.key_size};
    const char *value = key.data + key.size;
    descent->counted.records++;
    TRY(expect(descent, (node.flags & ~NODE_OVERFLOWS) == descent->node_flags,
               "has a record of the wrong kind"));
    if ((node.flags & NODE_OVERFLOWS) != 0) {
        return walk_overflow(descent, key, number_at(value), node.number);
    }
    return descent->visit != NULL ? descent->visit(descent, key, (struct slice){value, node.number})
                                  : BELFRY_OK;
}

static bool key_precedes(const struct descent *descent, struct slice a, struct slice b)
{
    if ((descent->tree.flags & MDB_INTEGERKEY) == 0) {
        return slice_compare(a, b) < 0;
    }
    return a.size == sizeof(size_t) && b.size == a.size && number_at(a.data) < number_at(b.data);
}

/* The keys that the branches above lead to a page. One with no data sets no bound. */
struct bounds {
    struct slice first;
    struct slice end;
};

static bool is_within(const struct descent *descent, const struct page *leaf, struct bounds bounds)
{
    return (bounds.first.data == NULL || !key_precedes(descent, key_at(leaf, 0), bounds.first)) &&
           (bounds.end.data == NULL ||
            key_precedes(descent, key_at(leaf, node_count(leaf) - 1), bounds.end));
}

static struct bounds bounds_of_child(const struct page *branch, size_t index, struct bounds own)
{
    return (struct bounds){index > 0 ? key_at(branch, index) : own.first,
                           index + 1 < node_count(branch) ? key_at(branch, index + 1) : own.end};
}

static belfry_status walk_page(struct descent *descent, size_t number, unsigned level,
                               struct bounds bounds)
{
    struct file *file = descent->file;
    bool leaf = level == descent->tree.depth;
    TRY(claim_stored(descent, number));
    ++*(leaf ? &descent->counted.leaf_pages : &descent->counted.branch_pages);
    if (leaf && descent->skips_leaves) {
        return BELFRY_OK;
    }
    g_autofree struct page *page = g_malloc(file->page_bytes);
    descent->page = number;
    TRY(read_at(file, number * file->page_bytes, page, file->page_bytes));
    TRY(expect(descent,
               page->number == number && page->kind == (leaf ? PAGE_LEAF : PAGE_BRANCH) &&
                   page_is_packed(page, file->page_bytes),
               "is malformed"));
    TRY(expect(descent, !leaf || is_within(descent, page, bounds), "is out of order"));
    for (size_t i = 0; i < node_count(page); i++) {
        size_t offset = node_offsets(page)[i];
        struct node node = node_at(page, offset);
        descent->page = number;
        TRY(leaf ? walk_record(descent, (const char *)page + offset, node)
                 : walk_page(descent, node_child(node), level + 1,
                             bounds_of_child(page, i, bounds)));
    }
    return BELFRY_OK;
}

/* `descent->page` starts as the page that describes the tree. */
static belfry_status walk_tree(struct descent *descent)
{
    const struct tree *tree = &descent->tree;
    const struct tree *counted = &descent->counted;
    TRY(expect(descent,
               tree->depth <= DEEPEST_TREE && (tree->depth == 0) == (tree->root == NO_PAGE),
               "describes an impossible tree"));
    TRY(tree->depth > 0 ? walk_page(descent, tree->root, 1, (struct bounds){0}) : BELFRY_OK);
    if (descent->skips_leaves) {
        descent->counted.records = tree->records;
        descent->counted.overflow_pages = tree->overflow_pages;
        descent->file->claimed_pages += tree->overflow_pages;
    }
    return counted->records == tree->records && counted->leaf_pages == tree->leaf_pages &&
                   counted->branch_pages == tree->branch_pages &&
                   counted->overflow_pages == tree->overflow_pages
               ? BELFRY_OK
               : FAIL(descent->file->error, BELFRY_DAMAGED,
                      "%s does not have the pages and records that it counts", descent->name);
}

static belfry_status visit_table(struct descent *tables, struct slice name, struct slice value)
{
    g_autofree char *title = g_strdup_printf("the table \"%.*s\"", SLICE_ARGS(name));
    struct descent table = {tables->file, title, .page = tables->page};
    TRY(expect(tables, value.size == sizeof table.tree, "describes an impossible tree"));
    memcpy(&table.tree, value.data, value.size);
    TRY(expect(&table, table.tree.flags == 0, "describes an impossible tree"));
    size_t budget_pages = tables->file->budget_bytes / tables->file->page_bytes;
    table.skips_leaves = table.tree.leaf_pages + table.tree.overflow_pages > budget_pages &&
                         slice_equal(name, slice_of(table_name(TABLE_PAYLOADS)));
    return walk_tree(&table);
}

/* The value is a count, then that many page numbers from high to low, then perhaps spare room. */
static belfry_status visit_free_pages(struct descent *descent, struct slice key, struct slice value)
{
    const size_t word = sizeof(size_t);
    TRY(expect(descent,
               key.size == word && number_at(key.data) > descent->file->last_freeing_commit &&
                   value.size >= word && number_at(value.data) < value.size / word,
               "is malformed"));
    descent->file->last_freeing_commit = number_at(key.data);
    for (size_t i = 1, previous = NO_PAGE; i <= number_at(value.data); i++) {
        size_t page = number_at(value.data + i * word);
        TRY(expect(descent, page < previous, "is out of order"));
        TRY(claim(descent, page));
        previous = page;
    }
    return BELFRY_OK;
}

static belfry_status bad_header(const struct file *file)
{
    return FAIL(file->error, BELFRY_DAMAGED,
                "the header of " BELFRY_DATA_FILE " is damaged, or it is no Belfry store");
}

/* Commits take turns at the two metas. */
static belfry_status read_metas(struct file *file)
{
    struct meta even;
    struct meta odd;
    TRY(read_at(file, 0, &even, sizeof even));
    TRY(meta_is_sound(&even) ? read_at(file, even.free.page_bytes, &odd, sizeof odd)
                             : bad_header(file));
    const struct meta *meta = &file->meta;
    file->meta = even.commit > odd.commit ? even : odd;
    file->page_bytes = even.free.page_bytes;
    bool sound = meta_is_sound(&odd) && odd.free.page_bytes == file->page_bytes &&
                 odd.commit % 2 == 1 && meta->commit - MIN(even.commit, odd.commit) == 1 &&
                 (meta->free.flags & ~MDB_NOSUBDIR) == MDB_INTEGERKEY && meta->tables.flags == 0 &&
                 meta->last_page < LARGEST_MAP_BYTES / file->page_bytes;
    return sound ? BELFRY_OK : bad_header(file);
}

static belfry_status account_for_pages(const struct file *file)
{
    const struct meta *meta = &file->meta;
    /* Each commit but the first frees a page, so a meta cannot pass for another commit's. */
    if (meta->commit > 1 && file->last_freeing_commit != meta->commit) {
        return bad_header(file);
    }
    for (size_t page = file->whole_pages; page <= meta->last_page; page++) {
        TRY(bit_test(file->claimed, page) ? BELFRY_OK : cut_short(file));
    }
    /* A page that nothing claims harms no record, but it stops a compacting copy. */
    size_t pages = meta->last_page + 1 - META_PAGES;
    return file->claimed_pages == pages ||
                   (file->claimed_pages < pages && file->budget_bytes != PAGES_ALL)
               ? BELFRY_OK
               : FAIL(file->error, BELFRY_DAMAGED,
                      BELFRY_DATA_FILE " counts %zu pages, but %zu are in use or free", pages,
                      file->claimed_pages);
}

static belfry_status walk_trees(struct file *file)
{
    size_t meta_page = file->meta.commit % 2;
    TRY(walk_tree(&(struct descent){file, "the list of tables", file->meta.tables, visit_table,
                                    NODE_IS_TREE, .page = meta_page}));
    TRY(walk_tree(&(struct descent){file, "the list of free pages", file->meta.free,
                                    visit_free_pages, .page = meta_page}));
    return account_for_pages(file);
}

belfry_status pages_verify(int descriptor, size_t budget_bytes, size_t *page_bytes,
                           uint64_t *data_bytes, belfry_error *error)
{
    struct file file = {descriptor, budget_bytes, error};
    struct stat about;
    if (fstat(descriptor, &about) != 0) {
        return store_status(errno, "read " BELFRY_DATA_FILE, error);
    }
    TRY(read_metas(&file));
    *page_bytes = file.page_bytes;
    *data_bytes = (uint64_t)(file.meta.last_page + 1) * file.page_bytes;
    file.whole_pages = (size_t)about.st_size / file.page_bytes;
    file.claimed = g_malloc0(file.meta.last_page / 8 + 1);
    belfry_status status = walk_trees(&file);
    g_free(file.claimed);
    return status;
}
