/* Tokens, and the cache of those that passed. */
#include "base/buffer.h"
#include "http/limits.h"
#include "http/token_cache.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define SECRET "a secret of enough bytes"
#define OLD_SECRET "the secret before that one"
#define HS256 "{\"alg\":\"HS256\"}"

static struct token_verifier verifier = {.key_count = 1};
static struct token_verifier rotating_verifier = {.key_count = 2};

static char *encode(const void *bytes, size_t size)
{
    char *text = g_strdelimit(g_strdelimit(g_base64_encode(bytes, size), "+", '-'), "/", '_');
    *strchrnul(text, '=') = '\0';
    return text;
}

/* GLib's HMAC and base64, so that the code under test does not vouch for itself. */
static char *make_token(const char *secret, const char *header, const char *claims)
{
    g_autofree char *first = encode(header, strlen(header));
    g_autofree char *second = encode(claims, strlen(claims));
    g_autofree char *text = g_strjoin(".", first, second, NULL);
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret));
    guint8 digest[32];
    gsize size = sizeof digest;
    g_hmac_update(hmac, (const guchar *)text, -1);
    g_hmac_get_digest(hmac, digest, &size);
    g_autofree char *signature = encode(digest, size);
    return g_strjoin(".", text, signature, NULL);
}

static void signs_as_another_library_does(void **state)
{
    (void)state;
    g_autofree char *expected = make_token(SECRET, "{\"alg\":\"HS256\",\"typ\":\"JWT\"}",
                                           "{\"sub\":\"a\\\"b\",\"tenant\":\"acme\",\"exp\":12}");
    belfry_buffer token = {0};
    token_sign(&verifier.keys[0], (belfry_user){"acme", "a\"b"}, 12, &token);
    assert_true(slice_equal(buffer_slice(&token), slice_of(expected)));
    belfry_buffer_free(&token);
}

static void is_valid_from_60_s_before_nbf_until_exp(void **state)
{
    (void)state;
    g_autofree char *token =
        make_token(SECRET, HS256, "{\"sub\":\"\\u00e9\",\"tenant\":null,\"nbf\":7e1,\"exp\":20.5}");
    struct token_claims claims;
    belfry_error error;
    assert_int_equal(token_verify(&verifier, slice_of(token), &claims, &error), BELFRY_OK);
    assert_string_equal(claims.user, "\xC3\xA9");
    assert_string_equal(claims.tenant, "");
    assert_int_equal(token_check_time(&claims, 9999, &error), BELFRY_INVALID);
    assert_int_equal(token_check_time(&claims, 10000, &error), BELFRY_OK);
    assert_int_equal(token_check_time(&claims, 20499, &error), BELFRY_OK);
    assert_int_equal(token_check_time(&claims, 20500, &error), BELFRY_INVALID);
}

static void an_old_secret_works_only_while_it_is_given(void **state)
{
    (void)state;
    g_autofree char *token = make_token(OLD_SECRET, HS256, "{\"sub\":\"ann\",\"exp\":1e999}");
    struct token_claims claims;
    belfry_error error;
    assert_int_equal(token_verify(&verifier, slice_of(token), &claims, &error), BELFRY_INVALID);
    assert_int_equal(token_verify(&rotating_verifier, slice_of(token), &claims, &error), BELFRY_OK);
    assert_int_equal(token_check_time(&claims, INT64_C(1) << 50, &error), BELFRY_INVALID);
}

static void exp_is_limited_to_ten_years_and_the_clock_skew(void **state)
{
    (void)state;
    struct token_claims claims = {.expires_ms = (3653 * 86400LL + 60) * SECOND_MS};
    belfry_error error;
    assert_int_equal(token_check_time(&claims, 0, &error), BELFRY_OK);
    assert_int_equal(token_check_time(&claims, -1, &error), BELFRY_INVALID);
    assert_non_null(strstr(error.message, "exp"));
}

static void a_signed_token_with_a_bad_part_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"{\"alg\":\"none\"}", "{\"sub\":\"a\",\"exp\":1}", "alg"},
        {"{\"alg\":[]}", "{\"sub\":\"a\",\"exp\":1}", "alg"},
        {"{\"alg\":\"HS256\",\"crit\":[\"b64\"]}", "{\"sub\":\"a\",\"exp\":1}", "crit"},
        {"", "{\"sub\":\"a\",\"exp\":1}", "JSON"},
        {HS256, "[]", "JSON"},
        {HS256, "{\"sub\":\"a\",\"exp\":1,\"aud\":\"belfry\\u0000\"}", "aud"},
        {HS256, "{\"exp\":1}", "sub"},
        {HS256, "{\"sub\":7,\"exp\":1}", "sub"},
        {HS256, "{\"sub\":\"a\\u0000b\",\"exp\":1}", "sub"},
        {HS256, "{\"sub\":\"a\"}", "exp"},
        {HS256, "{\"sub\":\"a\",\"exp\":\"1\"}", "exp"},
        {HS256, "{\"sub\":\"a\",\"exp\":1,\"nbf\":true}", "nbf"},
        {HS256, "{\"sub\":\"a\",\"exp\":1,\"tenant\":\"\"}", "tenant"},
        {HS256, "{\"sub\":\"a\",\"exp\":1,\"tenant\":5}", "tenant"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *token = make_token(SECRET, cases[i][0], cases[i][1]);
        struct token_claims claims;
        belfry_error error;
        assert_int_equal(token_verify(&rotating_verifier, slice_of(token), &claims, &error),
                         BELFRY_INVALID);
        assert_non_null(strstr(error.message, cases[i][2]));
    }
}

static void no_variant_of_a_cached_token_passes(void **state)
{
    (void)state;
    struct token_cache *cache = token_cache_new(&rotating_verifier);
    struct token_claims claims;
    belfry_error error;
    for (int expiry = 0; expiry < 10; expiry++) {
        g_autofree char *json = g_strdup_printf("{\"sub\":\"ann\",\"exp\":%d}", expiry);
        g_autofree char *token = make_token(SECRET, HS256, json);
        struct slice whole = slice_of(token);
        assert_int_equal(token_cache_verify(cache, whole, &claims, &error), BELFRY_OK);
        for (size_t at = 0; at < whole.size; at++) {
            struct slice cut = {token, at};
            assert_int_equal(token_cache_verify(cache, cut, &claims, &error), BELFRY_INVALID);
            char original = token[at];
            for (int change = 1; change < 256; change++) {
                token[at] = (char)(original ^ change);
                assert_int_equal(token_cache_verify(cache, whole, &claims, &error), BELFRY_INVALID);
            }
            token[at] = original;
        }
    }
    token_cache_free(cache);
}

static void cached_tokens_keep_their_own_claims(void **state)
{
    (void)state;
    enum { USERS = 3000 }; /* enough for some to share slots */
    struct token_cache *cache = token_cache_new(&verifier);
    belfry_buffer token = {0};
    for (int i = 0; i < 2 * USERS; i++) {
        int number = i % USERS;
        g_autofree char *user = g_strdup_printf("user%04d", number);
        const char *tenant = number % 2 == 0 ? "acme" : NULL;
        struct token_claims claims;
        belfry_error error;
        token.size = 0;
        token_sign(&verifier.keys[0], (belfry_user){tenant, user}, number, &token);
        assert_int_equal(token_cache_verify(cache, buffer_slice(&token), &claims, &error),
                         BELFRY_OK);
        assert_string_equal(claims.user, user);
        assert_string_equal(claims.tenant, tenant != NULL ? tenant : "");
        assert_int_equal(claims.expires_ms, number * SECOND_MS);
    }
    belfry_buffer_free(&token);
    token_cache_free(cache);
}

int main(void)
{
    if (sodium_init() < 0) {
        return 1;
    }
    token_key_init(&verifier.keys[0], SECRET);
    token_key_init(&rotating_verifier.keys[0], SECRET);
    token_key_init(&rotating_verifier.keys[1], OLD_SECRET);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signs_as_another_library_does),
        cmocka_unit_test(is_valid_from_60_s_before_nbf_until_exp),
        cmocka_unit_test(exp_is_limited_to_ten_years_and_the_clock_skew),
        cmocka_unit_test(an_old_secret_works_only_while_it_is_given),
        cmocka_unit_test(a_signed_token_with_a_bad_part_is_refused_by_name),
        cmocka_unit_test(no_variant_of_a_cached_token_passes),
        cmocka_unit_test(cached_tokens_keep_their_own_claims),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
