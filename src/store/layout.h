/*
 * LMDB's file, in its data version 1. Numbers have the machine's own size and byte order.
 *
 *     pages 0 and 1     page | meta         the one with the higher commit number counts
 *     branch and leaf   page | offsets of nodes | ...unused... | nodes, packed to the end
 *     overflow          page | one large value, which runs on over the next pages
 *     a node            node | key | a leaf's value, or the number of its overflow page
 *
 * A meta holds two trees. One lists free pages by the commit that freed them, and the other holds
 * each table's tree by name. Every page up to the last is in exactly one tree or list. Only free
 * pages may lie past the end of the file.
 */
#ifndef STORE_LAYOUT_H
#define STORE_LAYOUT_H

#include "base/slice.h"

#include <lmdb.h>
#include <stdint.h>

_Static_assert(MDB_VERSION_MAJOR == 0, "a later LMDB lays its pages out differently");

#define MAGIC 0xBEEFC0DE
#define DATA_VERSION 1
#define META_PAGES 2
#define SMALLEST_PAGE_BYTES 4096
#define LARGEST_PAGE_BYTES 32768
#define DEEPEST_TREE 32
#define NO_PAGE SIZE_MAX

enum { PAGE_BRANCH = 1, PAGE_LEAF = 2, PAGE_OVERFLOW = 4, PAGE_META = 8 };
enum { NODE_OVERFLOWS = 1, NODE_IS_TREE = 2 };

struct page {
    size_t number;
    uint16_t unused;
    uint16_t kind;
    union {
        struct {
            uint16_t offsets_end;
            uint16_t nodes_start;
        };
        uint32_t run_pages; /* of an overflow page */
    };
};

struct node {
    uint32_t number; /* in a leaf, the size of the value; in a branch, the child's low bits */
    uint16_t flags;  /* in a branch, the child's high bits */
    uint16_t key_size;
};

struct tree {
    uint32_t page_bytes; /* in a meta's first tree only */
    uint16_t flags;
    uint16_t depth;
    size_t branch_pages;
    size_t leaf_pages;
    size_t overflow_pages;
    size_t records;
    size_t root;
};

struct meta {
    struct page page;
    uint32_t magic;
    uint32_t version;
    void *address;
    size_t map_bytes;
    struct tree free;
    struct tree tables;
    size_t last_page;
    size_t commit;
};

/* The start of LMDB's private MDB_env, and two of its private flags. */
struct environment_prefix {
    int data_descriptor;
    int lock_descriptor;
    int meta_descriptor;
    uint32_t flags;
};

#define ENVIRONMENT_PANICKED 0x80000000U
#define ENVIRONMENT_ACTIVE 0x20000000U

static inline bool bit_test(const uint8_t *bits, size_t index)
{
    return (bits[index / 8] >> index % 8 & 1) != 0;
}

/* False if it was set already. */
static inline bool bit_set(uint8_t *bits, size_t index)
{
    bool fresh = !bit_test(bits, index);
    bits[index / 8] |= (uint8_t)(1U << index % 8);
    return fresh;
}

static inline size_t node_count(const struct page *page)
{
    return (page->offsets_end - sizeof *page) / sizeof(uint16_t);
}

static inline const uint16_t *node_offsets(const struct page *page)
{
    return (const uint16_t *)(page + 1);
}

static inline struct node node_at(const struct page *page, size_t offset)
{
    struct node node;
    memcpy(&node, (const char *)page + offset, sizeof node);
    return node;
}

/* The page that a branch's node points to. */
static inline uint64_t node_child(struct node node)
{
    return (uint64_t)node.flags << 32 | node.number;
}

static inline struct slice key_at(const struct page *page, size_t index)
{
    size_t offset = node_offsets(page)[index];
    return (struct slice){(const char *)page + offset + sizeof(struct node),
                          node_at(page, offset).key_size};
}

/* Whether the nodes fill the end of the page exactly, and each has one offset. */
bool page_is_packed(const struct page *page, size_t page_bytes);

/* Returns meta page `number` of a file that has no commit yet. */
struct meta meta_make_initial(size_t number, size_t page_bytes);

bool meta_is_sound(const struct meta *meta);

/* Whether bytes that a snapshot gave end within their page, or their run of overflow pages. */
bool page_holds(size_t page_bytes, struct slice bytes);

#endif
