#include "import/copies.h"

#include "base/codec.h"
#include "base/error.h"

#include <sodium.h>

constexpr size_t FIRST_TABLE_SLOTS = 1 << 21;

/* A slot has a count in these bits and a fingerprint in the others. 0 is empty. */
#define COUNT_MASK ((UINT64_C(1) << 20) - 1)

static uint64_t get_fingerprint(const char *hash)
{
    return read_be64(hash + 4) & ~COUNT_MASK;
}

/* Returns the slot of a table that has the hash's fingerprint, or the empty slot for it. */
static uint64_t *find_slot(const struct copies *copies, uint32_t table_index, const char *hash)
{
    uint64_t *slots = copies->tables.items[table_index];
    size_t mask = (FIRST_TABLE_SLOTS << table_index) - 1;
    size_t i = read_be32(hash) & mask;
    while (slots[i] != 0 && (slots[i] & ~COUNT_MASK) != get_fingerprint(hash)) {
        i = (i + 1) & mask;
    }
    return &slots[i];
}

static uint32_t count_copy(struct copies *copies, const char *hash)
{
    for (uint32_t i = 0; i < copies->tables.count; i++) {
        uint64_t *slot = find_slot(copies, i, hash);
        if (*slot != 0) {
            return (*slot & COUNT_MASK) < COUNT_MASK ? (uint32_t)(++*slot & COUNT_MASK) : 0;
        }
    }
    if (copies->free_count == 0) {
        if (copies->is_bounded && copies->tables.count > 0) {
            return 0;
        }
        size_t scale = (size_t)1 << copies->tables.count;
        uint64_t *slots = g_new0(uint64_t, FIRST_TABLE_SLOTS *scale);
        VECTOR_PUSH(&copies->tables, slots);
        copies->free_count = COPIES_FIRST_TABLE_CAPACITY * scale;
    }
    ASSERT(copies->tables.count > 0);
    copies->free_count--;
    *find_slot(copies, copies->tables.count - 1, hash) = get_fingerprint(hash) | 1;
    return 1;
}

struct copy copies_add(struct copies *copies, const char *tenant, struct slice text)
{
    struct copy copy;
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof copy.hash);
    crypto_generichash_update(&state, (const unsigned char *)tenant, strlen(tenant) + 1);
    crypto_generichash_update(&state, (const unsigned char *)text.data, text.size);
    crypto_generichash_final(&state, copy.hash, sizeof copy.hash);
    copy.number = count_copy(copies, (const char *)copy.hash);
    copies->added++;
    return copy;
}

void copies_clear(struct copies *copies)
{
    for (uint32_t i = 0; i < copies->tables.count; i++) {
        g_free(copies->tables.items[i]);
    }
    VECTOR_FREE(&copies->tables);
}
