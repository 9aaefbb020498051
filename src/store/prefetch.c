/*
 * Finding one record in a large table misses the processor's caches several times, and each miss
 * waits for the one before. Here many searches advance together, a comparison each and without
 * branches, so that their misses overlap. They visit the nodes that LMDB's own search will.
 *
 * Nothing that is read here reaches an answer. A damaged page need only be stayed within.
 */
#include "base/prefetch.h"
#include "store/environment.h"
#include "store/layout.h"

#include <unistd.h>

#define NUMBER_BYTES 8
#define PREFETCHED_BYTES 512 /* the processor sees that the rest of a value follows */

struct map {
    const char *start;
    size_t page_bytes;
    size_t last_page;
};

/* The node that is sought is the last one whose key is not above `number`: `high`, at the end. */
struct search {
    uint64_t number;
    const struct page *page;
    int low;
    int high;
    int last;
};

/* The offset of a node, of which `bytes` will be read. */
static size_t offset_of(const struct map *map, const struct search *search, int index, size_t bytes)
{
    size_t offset = node_offsets(search->page)[MAX(index, 0)];
    return MIN(offset, map->page_bytes - bytes);
}

static uint64_t number_at(const struct map *map, const struct search *search, int index)
{
    size_t offset = offset_of(map, search, index, sizeof(struct node) + NUMBER_BYTES);
    return read_be64((const char *)search->page + offset + sizeof(struct node));
}

static const struct page *page_at(const struct map *map, size_t number)
{
    return (const void *)(map->start + (number <= map->last_page ? number : 0) * map->page_bytes);
}

/* One that has ended stays where it is. */
static void step(const struct map *map, struct search *search)
{
    int middle = (search->low + search->high) / 2;
    int above = -(number_at(map, search, middle) > search->number);
    search->low = (search->low & above) | ((middle + 1) & ~above);
    search->high = ((middle - 1) & above) | (search->high & ~above);
}

static void search_pages(const struct map *map, struct search *searches, size_t count, bool leaves)
{
    size_t most_nodes = 0;
    for (size_t i = 0; i < count; i++) {
        size_t nodes = MIN(node_count(searches[i].page), map->page_bytes / sizeof(struct node));
        searches[i].low = leaves ? 0 : 1; /* a branch's first key is empty */
        searches[i].high = searches[i].last = (int)nodes - 1;
        most_nodes = MAX(most_nodes, nodes);
    }
    for (; most_nodes > 0; most_nodes /= 2) {
        for (size_t i = 0; i < count; i++) {
            step(map, &searches[i]);
        }
    }
}

static void descend(const struct map *map, struct search *search)
{
    struct node node = node_at(search->page, offset_of(map, search, search->high, sizeof node));
    search->page = page_at(map, node_child(node));
}

/* A cursor that leaves this page will also look at its first and last keys. */
static void fetch_value(const struct map *map, const struct search *search)
{
    const char *page = (const char *)search->page;
    prefetch(page + offset_of(map, search, 0, 1));
    prefetch(page + offset_of(map, search, search->last, 1));
    size_t offset = offset_of(map, search, search->high, sizeof(struct node));
    struct node node = node_at(search->page, offset);
    size_t bytes = sizeof node + NUMBER_BYTES + MIN(node.number, PREFETCHED_BYTES);
    prefetch_bytes(page + offset, MIN(bytes, map->page_bytes - offset));
}

/* A table's tree is a value in LMDB's catalogue. NULL if it is not there. */
static const char *find_tree(const struct txn *txn, enum table table)
{
    MDB_val name = {strlen(table_name(table)), (void *)table_name(table)};
    MDB_val value;
    int code = mdb_get(txn->handle, txn->store->catalogue, &name, &value);
    return code == 0 && value.mv_size == sizeof(struct tree) ? value.mv_data : NULL;
}

/* LMDB does not tell, but a page knows its place. One larger than this machine's is not aligned. */
const char *txn_map_start(const struct txn *txn)
{
    size_t page_bytes = txn->store->page_bytes;
    const char *within = find_tree(txn, TABLE_META);
    if (within == NULL || page_bytes > (size_t)getpagesize()) {
        return NULL;
    }
    const char *page = within - (uintptr_t)within % page_bytes;
    return page - ((const struct page *)(const void *)page)->number * page_bytes;
}

static bool locate(const struct txn *txn, enum table table, struct map *map, struct tree *tree)
{
    const struct store *store = txn->store;
    const char *stored = txn->writing || store->map == NULL ? NULL : find_tree(txn, table);
    if (stored == NULL) {
        return false;
    }
    MDB_envinfo info;
    mdb_env_info(store->environment, &info);
    *map = (struct map){store->map, store->page_bytes, info.me_last_pgno};
    memcpy(tree, stored, sizeof *tree);
    return tree->depth > 0 && tree->depth <= DEEPEST_TREE;
}

size_t txn_prefetch(const struct txn *txn, enum table table, const uint64_t *numbers, size_t count)
{
    struct map map;
    struct tree tree;
    struct search searches[PREFETCH_RECORDS];
    size_t found = 0;
    ASSERT(count <= PREFETCH_RECORDS);
    if (!locate(txn, table, &map, &tree)) {
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        searches[i] = (struct search){numbers[i], page_at(&map, tree.root)};
    }
    for (unsigned level = 1; level < tree.depth; level++) {
        search_pages(&map, searches, count, false);
        for (size_t i = 0; i < count; i++) {
            descend(&map, &searches[i]);
        }
    }
    search_pages(&map, searches, count, true);
    for (size_t i = 0; i < count; i++) {
        fetch_value(&map, &searches[i]);
        found += number_at(&map, &searches[i], searches[i].high) == numbers[i];
    }
    return found;
}
