/* Tokens, against the PASETO specification's vectors 4-S-1 to 4-S-3, and their claims. */
#include <math.h>
#include <setjmp.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "auth/claims.h"
#include "base/text.h"

#define SECRET_KEY                                                                                           \
    "b4cbfb43df4ce210727d953e4a713307fa19bb7d9f85041438d9e11b942a3774"                                       \
    "1eb9dbbbbc047c03fd70604e0071f0987e16b28b757225c11f00415d0e20b1a2"
#define MESSAGE "{\"data\":\"this is a signed message\",\"exp\":\"2022-01-01T00:00:00+00:00\"}"
#define FOOTER "{\"kid\":\"zVhMiPBP9fRf2snEcT7gFTioeA9COcNy9DfgL1W60haN\"}"
#define START                                                                                                \
    "v4.public.eyJkYXRhIjoidGhpcyBpcyBhIHNpZ25lZCBtZXNzYWdlIiwiZXhwIjoiMjAyMi0wMS0wMVQwMDowMDowMCswMDowMCJ9"
#define END ".eyJraWQiOiJ6VmhNaVBCUDlmUmYyc25FY1Q3Z0ZUaW9lQTlDT2NOeTlEZmdMMVc2MGhhTiJ9"

static const struct {
    const char *footer, *assertion, *token;
} vectors[] = {
    {"", "", START "bg_XBBzds8lTZShVlwwKSgeKpLT3yukTw6JUz3W4h_ExsQV-P0V54zemZDcAxFaSeef1QlXEFtkqxT1ciiQEDA"},
    {FOOTER, "",
     START "v3Jt8mx_TdM2ceTGoqwrh4yDFn0XsHvvV_D0DtwQxVrJEBMl0F2caAdgnpKlt4p7xBnx1HcO-SPo8FPp214HDw" END},
    {FOOTER, "{\"test-vector\":\"4-S-3\"}",
     START "NPWciuD3d0o5eXJXG5pJy-DiVEoyPYWs1YSTwWHNJq6DZD3je5gf-0M4JR9ipdUSJbIovzmBECeaWmaqcaP0DQ" END},
};

static ax_key secret = {.kind = AX_KEY_SECRET};
static ax_key_list trusted;
static ax_token_text message;
static ax_error error;

static ax_status verify(const char *token, size_t size, const char *assertion)
{
    size_t signer;
    return ax_paseto_verify(&trusted, token, size, assertion, &message, &signer, &error);
}

static void the_vectors_are_made_and_verified(void **state)
{
    (void)state;
    for (size_t index = 0; index < AX_COUNT(vectors); index++) {
        ax_token_text token;
        const char *assertion = vectors[index].assertion;
        assert_int_equal(ax_paseto_sign(&secret, MESSAGE, vectors[index].footer, assertion, &token, &error),
                         AX_OK);
        assert_string_equal(token.bytes, vectors[index].token);
        assert_int_equal(verify(token.bytes, token.size, assertion), AX_OK);
        assert_string_equal(message.bytes, MESSAGE);
        assert_int_equal(verify(token.bytes, token.size, "other"), AX_UNAUTHENTICATED);
    }
}

static void a_token_has_one_spelling(void **state)
{
    (void)state;
    char token[512];
    size_t size = ax_text_format(token, sizeof token, "%s", vectors[1].token);
    for (size_t position = 0; position < size; position++) {
        assert_int_equal(verify(token, position, ""), AX_UNAUTHENTICATED);
        for (int bit = 0; bit < 8; bit += 7) {
            token[position] = (char)(token[position] ^ 1 << bit);
            assert_int_equal(verify(token, size, ""), AX_UNAUTHENTICATED);
            token[position] = vectors[1].token[position];
        }
    }
    static const char *const suffixes[] = {".", "==", " ", "..", "\n"};
    for (size_t index = 0; index < AX_COUNT(suffixes); index++) {
        size = ax_text_format(token, sizeof token, "%s%s", vectors[0].token, suffixes[index]);
        assert_int_equal(verify(token, size, ""), AX_UNAUTHENTICATED);
    }
}

static void the_longest_token_is_verified(void **state)
{
    (void)state;
    static char long_message[AX_MAX_TOKEN_BYTES];
    ax_token_text token = {0}, refused;
    size_t size = 2990;
    memset(long_message, 'x', size);
    for (; ax_paseto_sign(&secret, long_message, "", "", &refused, &error) == AX_OK;
         long_message[size++] = 'x')
        token = refused;
    assert_in_range(size, 2991, 3100);
    assert_in_range(token.size, AX_MAX_TOKEN_BYTES - 4, AX_MAX_TOKEN_BYTES);
    assert_int_equal(verify(token.bytes, token.size, ""), AX_OK);
}

/* NaN if it is refused. */
static double expiry_of(const char *value)
{
    char text[256];
    size_t size = ax_text_format(text, sizeof text, "{\"sub\":\"a\",\"aud\":\"b\",\"exp\":%s}", value);
    ax_claims claims;
    return ax_claims_read(text, size, &claims, &error) == AX_OK ? claims.expiry : NAN;
}

static void times_are_rfc_3339(void **state)
{
    (void)state;
    assert_true(expiry_of("\"2022-01-01T00:00:00Z\"") == 1640995200);
    assert_true(expiry_of("\"2022-01-01T05:30:00.5+05:30\"") == 1640995200.5);
    assert_true(expiry_of("\"2021-12-31T16:00:00-08:00\"") == 1640995200);
    assert_true(expiry_of("\"2024-02-29T00:00:00Z\"") == 1709164800);
    static const char *const bad[] = {
        "1640995200",
        "\"\"",
        "\"2022-01-01\"",
        "\"2022-01-01T00:00:00\"",
        "\"2022-01-01T00:00:00.Z\"",
        "\"2022-01-01T00:00:00Z \"",
        "\"2023-02-29T00:00:00Z\"",
        "\"2022-13-01T00:00:00Z\"",
        "\"2022-01-01T24:00:00Z\"",
        "\"2022-01-01T00:60:00Z\"",
        "\"2022-01-01T00:00:00+24:00\"",
        "\"2022-01-01T00:00:00Z\",\"exp\":\"2099-01-01T00:00:00Z\"",
    };
    for (size_t index = 0; index < AX_COUNT(bad); index++)
        assert_true(isnan(expiry_of(bad[index])));
}

static void claims_hold_until_their_expiry(void **state)
{
    (void)state;
    ax_claims claims;
    double before = ax_claims_now();
    assert_int_equal(ax_claims_write("a\",\"aud\":\"x", "lab", 60, &message, &error), AX_OK);
    assert_int_equal(ax_claims_read(message.bytes, message.size, &claims, &error), AX_OK);
    assert_string_equal(claims.subject, "a\",\"aud\":\"x");
    assert_true(claims.expiry >= before + 60 && claims.expiry <= ax_claims_now() + 61);
    assert_int_equal(ax_claims_check(&claims, "lab", claims.expiry - 0.001, &error), AX_OK);
    assert_int_equal(ax_claims_check(&claims, "lab", claims.expiry, &error), AX_UNAUTHENTICATED);
    assert_int_equal(ax_claims_check(&claims, "la", before, &error), AX_UNAUTHENTICATED);
}

int main(void)
{
    if (sodium_init() < 0 ||
        sodium_hex2bin(secret.bytes, sizeof secret.bytes, SECRET_KEY, strlen(SECRET_KEY), NULL, NULL, NULL))
        return 1;
    trusted.keys[trusted.count++] = ax_key_public_half(&secret);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_vectors_are_made_and_verified), cmocka_unit_test(a_token_has_one_spelling),
        cmocka_unit_test(the_longest_token_is_verified),     cmocka_unit_test(times_are_rfc_3339),
        cmocka_unit_test(claims_hold_until_their_expiry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
