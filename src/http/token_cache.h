/*
 * Tokens whose signature has been checked. A browser sends the same one for an hour, and checking
 * it costs several times what the engine needs for counts. The verifier is constant while a
 * server runs, so an entry cannot go stale. The caller checks the times on every use.
 */
#ifndef HTTP_TOKEN_CACHE_H
#define HTTP_TOKEN_CACHE_H

#include "http/token.h"

/* For one thread at a time. */
struct token_cache;

/* `verifier` must outlive the cache. */
struct token_cache *token_cache_new(const struct token_verifier *verifier);
void token_cache_free(struct token_cache *cache);

/* As token_verify. */
belfry_status token_cache_verify(struct token_cache *cache, struct slice token,
                                 struct token_claims *claims, belfry_error *error);

#endif
