/* The digest by which a replay confirms a reply. docs/recording.md defines it, and recordings hold it. */
#ifndef AX_HOST_REPLY_DIGEST_H
#define AX_HOST_REPLY_DIGEST_H

#include "base/transaction.h"
#include "codec/messages.h"

/* It covers what the pipeline computed, and neither times, layout ids nor the wording of sentences. */
AX_MUST_CHECK ax_status ax_reply_digest(const ax_change_response *change, ax_transaction *transaction,
                                        uint64_t *digest);

#endif
