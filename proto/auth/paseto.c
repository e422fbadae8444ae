/* A token is "v4.public.", base64url(message, signature), and perhaps "." and base64url(footer). */
#include "auth/paseto.h"

#include <sodium.h>
#include <stdbool.h>
#include <string.h>

#define TOKEN_BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING

static const char header[] = "v4.public.";

enum {
    HEADER_BYTES = sizeof header - 1,
    PIECE_COUNT = 4,
    LENGTH_BYTES = 8,
};

typedef struct {
    const void *bytes;
    size_t size;
} signed_piece;

/* What is signed. The message and footer come from one token, and the assertion is no longer than one. */
typedef struct {
    size_t size;
    uint8_t bytes[(PIECE_COUNT + 1) * LENGTH_BYTES + 2 * AX_MAX_TOKEN_BYTES];
} signed_text;

static void append_length(signed_text *text, uint64_t length)
{
    for (int index = 0; index < LENGTH_BYTES; index++)
        text->bytes[text->size++] = (uint8_t)(length >> 8 * index);
}

/* The specification's pre-authentication encoding. */
static void join_pieces(signed_text *text, signed_piece message, signed_piece footer, const char *assertion)
{
    signed_piece pieces[PIECE_COUNT] = {
        {header, HEADER_BYTES}, message, footer, {assertion, strnlen(assertion, AX_MAX_TOKEN_BYTES)}};
    text->size = 0;
    append_length(text, PIECE_COUNT);
    for (size_t index = 0; index < PIECE_COUNT; index++) {
        append_length(text, pieces[index].size);
        memcpy(text->bytes + text->size, pieces[index].bytes, pieces[index].size);
        text->size += pieces[index].size;
    }
}

static void append_base64(ax_token_text *token, const void *bytes, size_t size)
{
    char *end = token->bytes + token->size;
    token->size +=
        strlen(sodium_bin2base64(end, sizeof token->bytes - token->size, bytes, size, TOKEN_BASE64));
}

ax_status ax_paseto_sign(const ax_key *secret, const char *message, const char *footer, const char *assertion,
                         ax_token_text *token, ax_error *error)
{
    size_t message_size = strlen(message), footer_size = strlen(footer);
    if (HEADER_BYTES + sodium_base64_encoded_len(message_size + crypto_sign_BYTES, TOKEN_BASE64) +
            sodium_base64_encoded_len(footer_size, TOKEN_BASE64) >
        AX_MAX_TOKEN_BYTES)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "token_too_long",
                            "the token would be longer than %d bytes", AX_MAX_TOKEN_BYTES);
    signed_text text;
    join_pieces(&text, (signed_piece){message, message_size}, (signed_piece){footer, footer_size}, assertion);
    uint8_t body[AX_MAX_TOKEN_BYTES];
    memcpy(body, message, message_size + 1);
    crypto_sign_detached(body + message_size, NULL, text.bytes, text.size, secret->bytes);

    memcpy(token->bytes, header, sizeof header);
    token->size = HEADER_BYTES;
    append_base64(token, body, message_size + crypto_sign_BYTES);
    if (footer_size) {
        token->bytes[token->size++] = '.';
        append_base64(token, footer, footer_size);
    }
    return AX_OK;
}

/* Refuses padding and stray bits, so that a token has one spelling. */
static bool decode(const char *start, const char *end, ax_token_text *text)
{
    /* libsodium 1.0.18 reads some bytes above 127 as digits. */
    for (const char *digit = start; digit < end; digit++)
        if (*digit & 0x80)
            return false;
    return sodium_base642bin((uint8_t *)text->bytes, AX_MAX_TOKEN_BYTES, start, (size_t)(end - start), NULL,
                             &text->size, NULL, TOKEN_BASE64) == 0;
}

static bool split(const char *token, size_t size, ax_token_text *body, ax_token_text *footer)
{
    if (size < HEADER_BYTES || size > AX_MAX_TOKEN_BYTES || memcmp(token, header, HEADER_BYTES) != 0)
        return false;
    const char *start = token + HEADER_BYTES, *end = token + size;
    const char *dot = memchr(start, '.', (size_t)(end - start));
    footer->size = 0;
    return decode(start, dot ? dot : end, body) && body->size >= crypto_sign_BYTES &&
           (!dot || (decode(dot + 1, end, footer) && footer->size > 0));
}

ax_status ax_paseto_verify(const ax_key_list *keys, const char *token, size_t size, const char *assertion,
                           ax_token_text *message, size_t *signer, ax_error *error)
{
    ax_token_text footer;
    if (!split(token, size, message, &footer))
        return ax_error_set(error, AX_UNAUTHENTICATED, "token_malformed",
                            "the token is not a PASETO v4.public token of at most %d bytes",
                            AX_MAX_TOKEN_BYTES);
    message->size -= crypto_sign_BYTES;
    const uint8_t *signature = (const uint8_t *)message->bytes + message->size;
    signed_text text;
    join_pieces(&text, (signed_piece){message->bytes, message->size},
                (signed_piece){footer.bytes, footer.size}, assertion);
    for (*signer = 0; *signer < keys->count; ++*signer) {
        if (crypto_sign_verify_detached(signature, text.bytes, text.size, keys->keys[*signer].bytes) == 0) {
            message->bytes[message->size] = '\0';
            return AX_OK;
        }
    }
    return ax_error_set(error, AX_UNAUTHENTICATED, "token_signature",
                        "the token was altered, or signed with a key that this server does not trust");
}
