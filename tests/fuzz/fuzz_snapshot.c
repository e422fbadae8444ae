/* Restores the input as a snapshot, past its checksum, then runs the session and saves it again. The
 * committed snapshots in tests/system/server/snapshots are the seeds. */
#include <stdlib.h>

#include "host/host_session.h"
#include "host/seal.h"
#include "host/snapshot_content.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    HEAD_BYTES = 80,
    ROWS = 40,
};

static ax_host host = {
    .engine = {.max_stages = 16, .max_text_bytes = 4096, .max_streams = 4, .max_work = 2e7},
    .max_window = 16,
    .max_idle_timeout = 1,
};
static const ax_snapshot_owner nobody = {""};

static void end(ax_transaction *transaction, ax_status status)
{
    if (status == AX_OK)
        ax_transaction_commit(transaction);
    else
        ax_transaction_rollback(transaction);
    *transaction = (ax_transaction){.arena = transaction->arena, .error = transaction->error};
}

/* A chunk in the layout that an input was saved with meets the restored state, not a fresh one. */
static ax_status run_chunk(ax_host_session *session, ax_transaction *transaction, size_t port,
                           const ax_saved_input *input)
{
    const ax_layout *layout = input->layout;
    if (!layout || layout->form == AX_FORM_TRIGGER)
        return AX_OK;
    ax_chunk chunk = {.layout = layout, .rows = layout->chunk_dim == AX_NO_DIM ? 1 : ROWS};
    chunk.offset = input->next_offset;
    if (!(chunk.data = ax_arena_zeroed(transaction->arena, ax_chunk_bytes(&chunk), 1, transaction->error)))
        return transaction->error->code;
    ax_report report;
    const char *name = ax_engine_pipeline(session->engine)->inputs.items[port];
    return ax_engine_process(session->engine, transaction, name, &chunk, &report);
}

static ax_status save(const ax_host_session *session, ax_transaction *transaction)
{
    uint8_t *bytes;
    size_t size;
    AX_TRY(ax_host_session_snapshot(session, 1, nobody, NULL, transaction, &bytes, &size));
    ax_budget_free(bytes);
    return AX_OK;
}

/* Puts a sound frame around the content, as no fuzzer would guess its checksum. */
static ax_status restore(ax_host_session *session, ax_bytes content, ax_transaction *transaction)
{
    size_t size = ax_snapshot_sealed_size(content.size);
    uint8_t *snapshot = ax_arena_alloc(transaction->arena, size, 1, transaction->error);
    if (!snapshot)
        return transaction->error->code;
    ax_snapshot_seal(NULL, nobody.subject, &(ax_encoded){.size = content.size, .small = content.data},
                     snapshot);
    ax_open_request request = {.kind = AX_OPEN_RESTORE, .restore.data = {snapshot, size}};
    ax_open_response response;
    return ax_host_session_open(session, &request, nobody, transaction, &response);
}

/* `reading` keeps the content's layouts alive meanwhile. */
static ax_status restore_and_run(ax_host_session *session, ax_bytes encoded, ax_transaction *reading)
{
    ax_snapshot_content content;
    AX_TRY(ax_snapshot_decode(encoded, session->allowed.budget, reading, &content));
    ax_transaction step = {.arena = reading->arena, .error = reading->error};
    ax_status status = restore(session, encoded, &step);
    end(&step, status);
    AX_TRY(status);
    for (size_t chain = 0; chain < content.engine.chain_count; chain++)
        for (size_t port = 0; port < content.engine.chains[chain].input_count; port++)
            end(&step, run_chunk(session, &step, port, &content.engine.chains[chain].inputs[port]));
    end(&step, save(session, &step));
    return AX_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ax_budget budget = {.name = "the fuzzer", .limit = 16 << 20};
    ax_error error;
    if (ax_host_start(&host, (ax_plugin_request){0}, &error) != AX_OK)
        abort();
    ax_host_session session;
    ax_host_session_init(&session, &host, &budget);
    ax_arena arena = {.budget = &budget};
    ax_transaction transaction = {.arena = &arena, .error = &error};

    static const ax_key_list no_keys;
    ax_bytes content = {0};
    size_t frame_bytes = ax_snapshot_sealed_size(0);
    if (ax_snapshot_unseal(&no_keys, "", (ax_bytes){data, size}, &arena, &content, &error) != AX_OK)
        content =
            size < frame_bytes ? (ax_bytes){data, size} : (ax_bytes){data + HEAD_BYTES, size - frame_bytes};
    end(&transaction, restore_and_run(&session, content, &transaction));

    ax_arena_free(&arena);
    ax_host_session_close(&session);
    if (budget.used)
        abort();
    return 0;
}
