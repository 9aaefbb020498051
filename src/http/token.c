#include "http/token.h"

#include "base/error.h"
#include "base/json.h"
#include "base/name.h"
#include "http/limits.h"
#include "http/secret.h"

#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING
#define SIGNATURE_SIZE                                                                             \
    sodium_base64_ENCODED_LEN(crypto_auth_hmacsha256_BYTES, BASE64) /* with NUL */
#define FURTHEST_S 1e15 /* later and earlier times are clamped, so that milliseconds fit */
#define MAX_ALGORITHM_NAME_BYTES 24

/* {"alg":"HS256","typ":"JWT"}, as most libraries write it. */
#define USUAL_HEADER "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9"

void token_key_init(struct token_key *key, const char *secret)
{
    crypto_auth_hmacsha256_init(&key->state, (const unsigned char *)secret, strlen(secret));
}

static void sign(const struct token_key *key, struct slice text, char signature[SIGNATURE_SIZE])
{
    crypto_auth_hmacsha256_state state = key->state;
    unsigned char digest[crypto_auth_hmacsha256_BYTES];
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)text.data, text.size);
    crypto_auth_hmacsha256_final(&state, digest);
    sodium_bin2base64(signature, SIGNATURE_SIZE, digest, sizeof digest, BASE64);
}

static void append_base64(belfry_buffer *buffer, struct slice bytes)
{
    size_t room = sodium_base64_encoded_len(bytes.size, BASE64);
    sodium_bin2base64(buffer_reserve(buffer, room), room, (const unsigned char *)bytes.data,
                      bytes.size, BASE64);
    buffer->size += room - 1;
}

static void append_claims(belfry_buffer *token, belfry_user user, int64_t expires_s)
{
    belfry_buffer claims = {0};
    buffer_append_text(&claims, "{\"sub\":");
    json_append_string(&claims, slice_of(user.id));
    if (user.tenant != NULL) {
        buffer_append_text(&claims, ",\"tenant\":");
        json_append_string(&claims, slice_of(user.tenant));
    }
    buffer_printf(&claims, ",\"exp\":%" G_GINT64_FORMAT "}", expires_s);
    append_base64(token, buffer_slice(&claims));
    belfry_buffer_free(&claims);
}

void token_sign(const struct token_key *key, belfry_user user, int64_t expires_s,
                belfry_buffer *token)
{
    size_t start = token->size;
    char signature[SIGNATURE_SIZE];
    buffer_append_text(token, USUAL_HEADER);
    buffer_append_byte(token, '.');
    append_claims(token, user, expires_s);
    sign(key, buffer_since(token, start), signature);
    buffer_append_byte(token, '.');
    buffer_append_text(token, signature);
}

/* Compares the encoded forms, since libsodium's decoder lets any byte past ASCII stand for '_'. */
static bool is_signed(const struct token_key *keys, size_t key_count, struct slice text,
                      struct slice signature)
{
    for (size_t i = 0; i < key_count; i++) {
        char expected[SIGNATURE_SIZE];
        sign(&keys[i], text, expected);
        if (secret_equal(slice_of(expected), signature)) {
            return true;
        }
    }
    return false;
}

/* Room for one decoded part of a token at a time. */
struct part {
    struct json_document document;
    unsigned char text[LIMIT_TOKEN_BYTES];
};

static belfry_status decode_part(struct part *part, struct slice encoded,
                                 const struct json **object, belfry_error *error)
{
    size_t size = 0;
    *object = NULL;
    if (sodium_base642bin(part->text, sizeof part->text, encoded.data, encoded.size, NULL, &size,
                          NULL, BASE64) == 0) {
        *object = json_parse(&part->document, (struct slice){(char *)part->text, size}, error);
    }
    if (*object == NULL || (*object)->type != JSON_OBJECT) {
        return FAIL(error, BELFRY_INVALID, "the token's header and claims must be JSON objects");
    }
    return BELFRY_OK;
}

/* The header is not authenticated yet, so a message quotes only a short, plain `alg`. */
static bool is_algorithm_name(struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!g_ascii_isalnum(text.data[i]) && text.data[i] != '-' && text.data[i] != '+') {
            return false;
        }
    }
    return text.size <= MAX_ALGORITHM_NAME_BYTES;
}

static belfry_status check_header(const struct json *header, belfry_error *error)
{
    const struct json *algorithm = json_member(header, "alg");
    if (algorithm == NULL || algorithm->type != JSON_STRING ||
        !is_algorithm_name(json_text(algorithm))) {
        return FAIL(error, BELFRY_INVALID, "the token's alg must be HS256");
    }
    if (!slice_equal(json_text(algorithm), SLICE("HS256"))) {
        return FAIL(error, BELFRY_INVALID,
                    "the token's alg \"%.*s\" is unsupported: expected HS256",
                    SLICE_ARGS(json_text(algorithm)));
    }
    if (json_member(header, "crit") != NULL) {
        return FAIL(error, BELFRY_INVALID, "the token's crit header is not supported");
    }
    return BELFRY_OK;
}

static belfry_status take_name(const struct json *value, const char *field, char *name,
                               belfry_error *error)
{
    if (value == NULL || value->type != JSON_STRING) {
        return FAIL(error, BELFRY_INVALID, "%s must be a string", field);
    }
    TRY(name_check(json_text(value), field, error));
    memcpy(name, value->text, value->size);
    name[value->size] = '\0';
    return BELFRY_OK;
}

static belfry_status take_time(const struct json *value, const char *field, int64_t *time_ms,
                               belfry_error *error)
{
    if (value == NULL || value->type != JSON_NUMBER) {
        return FAIL(error, BELFRY_INVALID, "%s must be a number of seconds since 1970", field);
    }
    /* Inside an object, a number is always followed by something that ends it. */
    double seconds = g_ascii_strtod(value->text, NULL);
    *time_ms = (int64_t)(CLAMP(seconds, -FURTHEST_S, FURTHEST_S) * SECOND_MS);
    return BELFRY_OK;
}

static belfry_status take_claims(const struct json *object, struct token_claims *claims,
                                 belfry_error *error)
{
    const struct json *not_before = json_member(object, "nbf");
    const struct json *tenant = json_member(object, "tenant");
    claims->not_before_ms = INT64_MIN;
    claims->tenant[0] = '\0';
    TRY(take_name(json_member(object, "sub"), "the token's sub", claims->user, error));
    TRY(take_time(json_member(object, "exp"), "the token's exp", &claims->expires_ms, error));
    if (not_before != NULL) {
        TRY(take_time(not_before, "the token's nbf", &claims->not_before_ms, error));
    }
    return tenant != NULL ? take_name(tenant, "the token's tenant", claims->tenant, error)
                          : BELFRY_OK;
}

static bool is_accepted_audience(const struct json *value, const char *audience)
{
    return value->type == JSON_STRING &&
           (slice_equal(json_text(value), SLICE(TOKEN_DEFAULT_AUDIENCE)) ||
            (audience != nullptr && slice_equal(json_text(value), slice_of(audience))));
}

static belfry_status check_audience(const struct json *claim, const char *audience,
                                    belfry_error *error)
{
    if (claim == nullptr || is_accepted_audience(claim, audience)) {
        return BELFRY_OK;
    }
    if (claim->type == JSON_ARRAY) {
        JSON_EACH_ITEM (item, claim) {
            if (is_accepted_audience(item, audience)) {
                return BELFRY_OK;
            }
        }
    }
    return FAIL(error, BELFRY_INVALID,
                "the token's aud must be absent, or include \"" TOKEN_DEFAULT_AUDIENCE
                "\" or the value of --jwt-audience");
}

static struct slice between(const char *start, const char *end)
{
    return (struct slice){start, (size_t)(end - start)};
}

/* The header precedes the signature check, so that an unsupported `alg` is reported as such. */
static belfry_status verify_parts(const struct token_verifier *verifier, struct slice token,
                                  struct part *part, struct token_claims *claims,
                                  belfry_error *error)
{
    const char *first = memchr(token.data, '.', token.size);
    const char *last = memrchr(token.data, '.', token.size);
    if (first == last) {
        return FAIL(error, BELFRY_INVALID, "the credential is not accepted");
    }
    const struct json *object = NULL;
    struct slice header = between(token.data, first);
    if (!slice_equal(header, SLICE(USUAL_HEADER))) {
        TRY(decode_part(part, header, &object, error));
        TRY(check_header(object, error));
    }
    if (!is_signed(verifier->keys, verifier->key_count, between(token.data, last),
                   between(last + 1, token.data + token.size))) {
        return FAIL(error, BELFRY_INVALID, "the token's signature does not match the token secret");
    }
    TRY(decode_part(part, between(first + 1, last), &object, error));
    TRY(check_audience(json_member(object, "aud"), verifier->audience, error));
    return take_claims(object, claims, error);
}

belfry_status token_verify(const struct token_verifier *verifier, struct slice token,
                           struct token_claims *claims, belfry_error *error)
{
    if (token.size > LIMIT_TOKEN_BYTES) {
        return FAIL(error, BELFRY_INVALID, "the token is over the limit of %zu bytes",
                    LIMIT_TOKEN_BYTES);
    }
    struct part part;
    part.document = (struct json_document){0};
    belfry_status status = verify_parts(verifier, token, &part, claims, error);
    json_document_free(&part.document);
    return status;
}

belfry_status token_check_time(const struct token_claims *claims, int64_t now_ms,
                               belfry_error *error)
{
    int64_t issuer_now_ms = now_ms + TOKEN_CLOCK_SKEW_S * SECOND_MS; /* at the latest */
    if (now_ms >= claims->expires_ms) {
        return FAIL(error, BELFRY_INVALID, "the token has expired: its exp is in the past");
    }
    if (claims->expires_ms > issuer_now_ms + LIMIT_TOKEN_EXP_S * SECOND_MS) {
        return FAIL(error, BELFRY_INVALID,
                    "the token's exp is over ten years ahead: expected seconds since 1970, not "
                    "milliseconds");
    }
    if (claims->not_before_ms > issuer_now_ms) {
        return FAIL(error, BELFRY_INVALID,
                    "the token is not valid yet: its nbf is over %d seconds ahead",
                    TOKEN_CLOCK_SKEW_S);
    }
    return BELFRY_OK;
}
