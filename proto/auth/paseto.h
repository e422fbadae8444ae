/* PASETO v4.public: a message, signed with Ed25519. Call sodium_init first. */
#ifndef AX_AUTH_PASETO_H
#define AX_AUTH_PASETO_H

#include "auth/keys.h"

enum {
    AX_MAX_TOKEN_BYTES = 4096
};

/* A token, or the message within one. A NUL follows the last byte. */
typedef struct {
    size_t size;
    char bytes[AX_MAX_TOKEN_BYTES + 1];
} ax_token_text;

/* `footer` travels in the token and `assertion` does not; the signature covers both. Either may be "". */
AX_MUST_CHECK ax_status ax_paseto_sign(const ax_key *secret, const char *message, const char *footer,
                                       const char *assertion, ax_token_text *token, ax_error *error);

/* Stores the message, and in `signer` the position of the public key that verifies it. Any footer is
 * verified and left out. Every failure is UNAUTHENTICATED. */
AX_MUST_CHECK ax_status ax_paseto_verify(const ax_key_list *keys, const char *token, size_t size,
                                         const char *assertion, ax_token_text *message, size_t *signer,
                                         ax_error *error);

#endif
