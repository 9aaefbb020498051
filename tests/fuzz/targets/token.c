/*
 * The input is a header, a line break and claims, which are signed here so that the parser gets
 * to see them. What is accepted says what the claims say, and nothing unsigned is accepted.
 */
#include "http/token.h"
#include "fuzz/fuzz.h"

#define SECRET "a secret for fuzzing only"

static void append_base64(belfry_buffer *token, struct slice bytes)
{
    g_autofree char *text = g_base64_encode((const guchar *)bytes.data, bytes.size);
    g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_');
    buffer_append(token, (struct slice){text, strcspn(text, "=")});
}

static void sign(struct slice header, struct slice claims, belfry_buffer *token)
{
    guint8 digest[32];
    gsize size = sizeof digest;
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)SECRET, strlen(SECRET));
    append_base64(token, header);
    buffer_append_byte(token, '.');
    append_base64(token, claims);
    g_hmac_update(hmac, (const guchar *)token->data, (gssize)token->size);
    g_hmac_get_digest(hmac, digest, &size);
    buffer_append_byte(token, '.');
    append_base64(token, (struct slice){(const char *)digest, size});
}

static void expect_claims(struct slice header, struct slice text, const struct token_claims *claims)
{
    struct json_document document = {0};
    const struct json *algorithm = json_member(expect_json(&document, header), "alg");
    ASSERT(slice_equal(json_text(algorithm), SLICE("HS256")));
    const struct json *sent = expect_json(&document, text);
    const struct json *tenant = json_member(sent, "tenant");
    ASSERT(slice_equal(json_text(json_member(sent, "sub")), slice_of(claims->user)));
    ASSERT(slice_equal(tenant != NULL ? json_text(tenant) : SLICE(""), slice_of(claims->tenant)));
    ASSERT(claims->user[0] != '\0' && (tenant == NULL || claims->tenant[0] != '\0'));
    const struct json *audience = json_member(sent, "aud");
    ASSERT(audience == nullptr || (audience->type == JSON_ARRAY && audience->size > 0) ||
           slice_equal(json_text(audience), SLICE("belfry")) ||
           slice_equal(json_text(audience), SLICE("app")));
    uint64_t expires_s = 0;
    if (json_unsigned(json_member(sent, "exp"), &expires_s) && expires_s <= UINT32_MAX) {
        ASSERT(claims->expires_ms == (int64_t)expires_s * 1000);
    }
    json_document_free(&document);
}

static void run(struct slice input)
{
    struct token_verifier verifier = {.key_count = 1, .audience = "app"};
    struct token_claims claims;
    belfry_buffer token = {0};
    belfry_error error;
    token_key_init(&verifier.keys[0], SECRET);
    ASSERT(token_verify(&verifier, input, &claims, &error) == BELFRY_INVALID);

    struct slice header = input_take(&input, '\n');
    sign(header, input, &token);
    if (token_verify(&verifier, buffer_slice(&token), &claims, &error) == BELFRY_OK) {
        expect_claims(header, input, &claims);
        token.data[g_str_hash(claims.user) % token.size] ^= 1;
        ASSERT(token_verify(&verifier, buffer_slice(&token), &claims, &error) != BELFRY_OK);
    }
    expect_refusal(&error);
    belfry_buffer_free(&token);
}

static const char *const seeds[] = {
    "{'alg':'HS256','typ':'JWT'}\n{'sub':'ann','exp':1900000000}",
    "{'alg':'HS256'}\n{'sub':'\\u00e9/@','tenant':'acme','exp':1.5e300,'nbf':-1,'iat':[{}]}",
    "{'alg':'HS256'}\n{'sub':'ann','exp':1,'aud':[7,'other','app']}",
    "{'alg':'HS256'}\n{'sub':'ann','exp':1,'aud':'belfry'}",
    "{'alg':'none','crit':['exp']}\n{'sub':7,'exp':'soon'}",
    "e30.e30.",
    NULL};

const struct target token_target = {"token", run, seeds, 3000};
