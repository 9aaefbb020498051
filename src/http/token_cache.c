#include "http/token_cache.h"

#include "base/error.h"
#include "http/limits.h"
#include "http/secret.h"

#include <xxhash.h>

struct entry {
    int64_t expires_ms;
    int64_t not_before_ms;
    uint16_t token_size;
    uint16_t user_size; /* with its NUL */
    char text[];        /* the token, the user, the tenant */
};

struct token_cache {
    const struct token_verifier *verifier;
    uint64_t seed; /* secret, so that nobody can aim at another's slot */
    struct entry *slots[TOKEN_CACHE_SLOTS];
};

struct token_cache *token_cache_new(const struct token_verifier *verifier)
{
    struct token_cache *cache = g_new0(struct token_cache, 1);
    cache->verifier = verifier;
    randombytes_buf(&cache->seed, sizeof cache->seed);
    return cache;
}

void token_cache_free(struct token_cache *cache)
{
    for (size_t i = 0; i < TOKEN_CACHE_SLOTS; i++) {
        g_free(cache->slots[i]);
    }
    g_free(cache);
}

static struct entry *entry_new(struct slice token, const struct token_claims *claims)
{
    size_t user_size = strlen(claims->user) + 1;
    size_t tenant_size = strlen(claims->tenant) + 1;
    struct entry *entry = g_malloc(sizeof *entry + token.size + user_size + tenant_size);
    entry->expires_ms = claims->expires_ms;
    entry->not_before_ms = claims->not_before_ms;
    entry->token_size = token.size;
    entry->user_size = user_size;
    char *user = mempcpy(entry->text, token.data, token.size);
    memcpy(mempcpy(user, claims->user, user_size), claims->tenant, tenant_size);
    return entry;
}

static void entry_read(const struct entry *entry, struct token_claims *claims)
{
    const char *user = entry->text + entry->token_size;
    claims->expires_ms = entry->expires_ms;
    claims->not_before_ms = entry->not_before_ms;
    memcpy(claims->user, user, entry->user_size);
    g_strlcpy(claims->tenant, user + entry->user_size, sizeof claims->tenant);
}

static bool entry_has(const struct entry *entry, struct slice token)
{
    return entry != NULL && secret_equal((struct slice){entry->text, entry->token_size}, token);
}

/* A token may sit in either of two neighbouring slots, so that few keep evicting each other. */
belfry_status token_cache_verify(struct token_cache *cache, struct slice token,
                                 struct token_claims *claims, belfry_error *error)
{
    size_t index = XXH3_64bits_withSeed(token.data, token.size, cache->seed) % TOKEN_CACHE_SLOTS;
    struct entry **slots[] = {&cache->slots[index], &cache->slots[index ^ 1]};
    for (size_t i = 0; i < G_N_ELEMENTS(slots); i++) {
        if (entry_has(*slots[i], token)) {
            entry_read(*slots[i], claims);
            return BELFRY_OK;
        }
    }
    TRY(token_verify(cache->verifier, token, claims, error));
    if (token.size <= LIMIT_CACHED_TOKEN_BYTES) {
        if (*slots[0] != NULL) {
            g_free(*slots[1]);
            *slots[1] = *slots[0];
        }
        *slots[0] = entry_new(token, claims);
    }
    return BELFRY_OK;
}
