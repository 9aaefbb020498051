#include "base/hash.h"

#include "base/error.h"

#include <pthread.h>
#include <sodium.h>

#define XXH_INLINE_ALL /* most of what is hashed is a few bytes long */
#include <xxhash.h>

static unsigned char process_key[crypto_shorthash_KEYBYTES];
static pthread_once_t process_key_once = PTHREAD_ONCE_INIT;

static void make_process_key(void)
{
    ASSERT(sodium_init() >= 0);
    crypto_shorthash_keygen(process_key);
}

uint64_t hash_stable(struct slice bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

void hash_stable_wide(struct slice bytes, char digest[16])
{
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes.data, bytes.size));
    memcpy(digest, canonical.digest, sizeof canonical.digest);
}

uint64_t hash_keyed(struct slice bytes)
{
    uint64_t hash = 0;
    pthread_once(&process_key_once, make_process_key);
    crypto_shorthash((unsigned char *)&hash, (const unsigned char *)(bytes.size ? bytes.data : ""),
                     bytes.size, process_key);
    return hash;
}

uint64_t hash_random(void)
{
    uint64_t number = 0;
    pthread_once(&process_key_once, make_process_key);
    randombytes_buf(&number, sizeof number);
    return number;
}

static guint hash_key(gconstpointer key)
{
    return (guint)hash_keyed(*(const struct slice *)key);
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
    return slice_equal(*(const struct slice *)a, *(const struct slice *)b);
}

GHashTable *slice_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_key, keys_equal, NULL, free_value);
}
