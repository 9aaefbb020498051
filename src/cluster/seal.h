/* The checksum that ends all bytes kept in PostgreSQL: eight bytes of XXH3, big-endian. */
#ifndef CLUSTER_SEAL_H
#define CLUSTER_SEAL_H

#include "base/codec.h"
#include "base/hash.h"

#define SEAL_BYTES 8

/* The checksum also covers `name`, so that sound bytes in the wrong row fail it. */
static inline void seal_append(belfry_buffer *buffer, uint64_t name)
{
    uint64_t checksum = hash_stable(buffer_slice(buffer)) + name;
    write_be64(buffer_reserve(buffer, SEAL_BYTES), checksum);
    buffer->size += SEAL_BYTES;
}

/* Takes the checksum off `bytes`. False if it is wrong. */
static inline bool seal_break(struct slice *bytes, uint64_t name)
{
    if (bytes->size < SEAL_BYTES) {
        return false;
    }
    bytes->size -= SEAL_BYTES;
    return read_be64(bytes->data + bytes->size) == hash_stable(*bytes) + name;
}

#endif
