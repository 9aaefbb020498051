/* Comparing credentials in a time that tells of their length, but nothing of their bytes. */
#ifndef HTTP_SECRET_H
#define HTTP_SECRET_H

#include "base/error.h"
#include "base/slice.h"

#include <sodium.h>

/*
 * sodium_memcmp goes byte by byte, which is too slow for every request. A secret is at least one
 * block long, and its last block overlaps the one before.
 */
static inline bool secret_equal(struct slice secret, struct slice given)
{
    ASSERT(secret.size >= crypto_verify_16_BYTES);
    if (given.size != secret.size) {
        return false;
    }
    int differs = 0;
    for (size_t start = 0; start < secret.size; start += crypto_verify_16_BYTES) {
        size_t at = MIN(start, secret.size - crypto_verify_16_BYTES);
        differs |= crypto_verify_16((const unsigned char *)secret.data + at,
                                    (const unsigned char *)given.data + at);
    }
    return differs == 0;
}

#endif
