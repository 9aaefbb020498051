#include "store/layout.h"

#include <unistd.h>

static uint64_t node_bytes(const struct page *page, struct node node)
{
    uint64_t value = page->kind == PAGE_BRANCH            ? 0
                     : (node.flags & NODE_OVERFLOWS) != 0 ? sizeof(size_t)
                                                          : node.number;
    return (sizeof node + node.key_size + value + 1) / 2 * 2;
}

bool page_is_packed(const struct page *page, size_t page_bytes)
{
    uint8_t starts[LARGEST_PAGE_BYTES / 8];
    if (page->offsets_end <= sizeof *page || page->offsets_end % 2 != 0 ||
        page->offsets_end > page->nodes_start || page->nodes_start > page_bytes) {
        return false;
    }
    memset(starts, 0, page_bytes / 8);
    size_t left = node_count(page);
    for (size_t i = 0; i < left; i++) {
        if (node_offsets(page)[i] > page_bytes - sizeof(struct node)) {
            return false;
        }
        bit_set(starts, node_offsets(page)[i]);
    }
    uint64_t at = page->nodes_start;
    for (; left > 0 && at < page_bytes && bit_test(starts, at); left--) {
        at += node_bytes(page, node_at(page, at));
    }
    return left == 0 && at == page_bytes;
}

struct meta meta_make_initial(size_t number, size_t page_bytes)
{
    return (struct meta){
        .page = {.number = number, .kind = PAGE_META},
        .magic = MAGIC,
        .version = DATA_VERSION,
        .map_bytes = META_PAGES * page_bytes,
        .free = {.page_bytes = (uint32_t)page_bytes, .flags = MDB_INTEGERKEY, .root = NO_PAGE},
        .tables = {.root = NO_PAGE},
        .last_page = META_PAGES - 1,
    };
}

bool meta_is_sound(const struct meta *meta)
{
    size_t bytes = meta->free.page_bytes;
    return meta->page.kind == PAGE_META && meta->magic == MAGIC && meta->version == DATA_VERSION &&
           bytes >= SMALLEST_PAGE_BYTES && bytes <= LARGEST_PAGE_BYTES &&
           (bytes & (bytes - 1)) == 0;
}

bool page_holds(size_t page_bytes, struct slice bytes)
{
    size_t offset = (uintptr_t)bytes.data & (page_bytes - 1);
    /* Pages that are larger than this machine's are not aligned in memory, so nothing is known. */
    if (offset + bytes.size <= page_bytes || page_bytes > (size_t)getpagesize()) {
        return true;
    }
    const struct page *page = (const struct page *)(bytes.data - offset);
    return offset == sizeof *page && page->kind == PAGE_OVERFLOW &&
           offset + bytes.size <= (uint64_t)page->run_pages * page_bytes;
}
