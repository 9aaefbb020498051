/* User tokens: JWTs signed with HS256. Pure functions, which know no clock. */
#ifndef HTTP_TOKEN_H
#define HTTP_TOKEN_H

#include "base/limits.h"
#include "base/slice.h"
#include "belfry.h"

#include <sodium.h>

/* A secret with its padding already hashed, which saves two of an HMAC's five blocks. */
struct token_key {
    crypto_auth_hmacsha256_state state;
};

#define TOKEN_DEFAULT_AUDIENCE "belfry"

/* The keys and the audience that tokens are verified against. */
struct token_verifier {
    struct token_key keys[2]; /* the current key, which also signs, then any old one */
    size_t key_count;
    const char *audience; /* accepted in `aud` besides TOKEN_DEFAULT_AUDIENCE; may be nullptr */
};

struct token_claims {
    int64_t expires_ms;
    int64_t not_before_ms;             /* INT64_MIN without `nbf` */
    char user[LIMIT_NAME_BYTES + 1];   /* `sub` */
    char tenant[LIMIT_NAME_BYTES + 1]; /* empty for the default tenant */
};

void token_key_init(struct token_key *key, const char *secret);

/* Appends a token that expires at `expires_s` seconds since 1970. The names must be valid. */
void token_sign(const struct token_key *key, belfry_user user, int64_t expires_s,
                belfry_buffer *token);

/*
 * Verifies the header, the signature and then the claims, except for their times. A failure is
 * BELFRY_INVALID, and its message quotes nothing from the token but `alg`.
 */
belfry_status token_verify(const struct token_verifier *verifier, struct slice token,
                           struct token_claims *claims, belfry_error *error);

/* Checks `exp` and `nbf` of verified claims against `now_ms`. */
belfry_status token_check_time(const struct token_claims *claims, int64_t now_ms,
                               belfry_error *error);

#endif
