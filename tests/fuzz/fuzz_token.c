/* Takes the input as a token, and also signs it, so that the claims' parser is reached too. */
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "auth/claims.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static ax_key secret = {.kind = AX_KEY_SECRET};
static ax_key_list trusted;

static void make_keys(void)
{
    static const uint8_t seed[crypto_sign_SEEDBYTES] = {1};
    if (sodium_init() < 0)
        abort();
    crypto_sign_seed_keypair(trusted.keys[trusted.count++].bytes, secret.bytes, seed);
}

static void read_claims(const char *message, size_t size)
{
    ax_claims claims;
    ax_error error;
    if (ax_claims_read(message, size, &claims, &error) != AX_OK)
        return;
    if (!claims.subject[0] || ax_claims_check(&claims, claims.audience, claims.expiry, &error) == AX_OK)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!trusted.count)
        make_keys();
    static ax_token_text message, token, verified;
    size_t signer;
    ax_error error;
    if (ax_paseto_verify(&trusted, (const char *)data, size, "", &message, &signer, &error) == AX_OK)
        abort(); /* nobody has signed it */
    read_claims((const char *)data, size);

    if (size == 0 || size > AX_MAX_TOKEN_BYTES)
        return 0;
    memcpy(message.bytes, data, size);
    message.bytes[size] = '\0';
    const char *footer = message.bytes + size - data[0] % size;
    if (ax_paseto_sign(&secret, message.bytes, footer, "", &token, &error) == AX_OK &&
        (ax_paseto_verify(&trusted, token.bytes, token.size, "", &verified, &signer, &error) != AX_OK ||
         strcmp(verified.bytes, message.bytes) != 0))
        abort();
    return 0;
}
