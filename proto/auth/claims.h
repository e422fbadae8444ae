/* What a token says: the JSON message within it. */
#ifndef AX_AUTH_CLAIMS_H
#define AX_AUTH_CLAIMS_H

#include "auth/paseto.h"

enum {
    AX_MAX_CLAIM_BYTES = 255
};

/* Times are seconds since 1970, UTC. */
typedef struct {
    char subject[AX_MAX_CLAIM_BYTES + 1];  /* "sub" */
    char audience[AX_MAX_CLAIM_BYTES + 1]; /* "aud" */
    double expiry;                         /* "exp" */
    double not_before;                     /* "nbf"; -INFINITY if absent */
} ax_claims;

/* The system's clock, on the scale of the claims. */
double ax_claims_now(void);

/* Writes the message for a token that lasts `lifetime` seconds from now, rounded up to a whole second. */
AX_MUST_CHECK ax_status ax_claims_write(const char *subject, const char *audience, double lifetime,
                                        ax_token_text *message, ax_error *error);

/* Requires a subject, an audience and an expiry, and ignores claims that it does not know. */
AX_MUST_CHECK ax_status ax_claims_read(const char *message, size_t size, ax_claims *claims, ax_error *error);

AX_MUST_CHECK ax_status ax_claims_check(const ax_claims *claims, const char *audience, double now,
                                        ax_error *error);

#endif
