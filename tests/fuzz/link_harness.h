/* Runs a fuzzer's bytes through a real link, front end and dispatcher, with no socket. */
#ifndef AX_FUZZ_LINK_HARNESS_H
#define AX_FUZZ_LINK_HARNESS_H

#include <stddef.h>
#include <stdint.h>

/* The peer sends `opening`, and then all of `data` but its first byte, which chooses how the bytes are cut
 * and how the peer reads and leaves. Aborts if the link does not end, or keeps any memory. */
void ax_fuzz_link(const void *opening, size_t opening_size, const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
