/* Digests of all that a reply holds but its timing. They read every byte, so a sanitizer sees any that is
 * stale. */
#ifndef AX_TESTS_DIGEST_H
#define AX_TESTS_DIGEST_H

#include "axdsp.h"

uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size);
uint64_t digest_number(uint64_t digest, uint64_t number);
uint64_t digest_reply(const axdsp_reply *reply);

#endif
