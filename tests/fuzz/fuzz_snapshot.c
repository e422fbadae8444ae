/* Restores the input as a snapshot, past its checksum, then runs the session and saves it again. The
 * committed snapshots in tests/system/server/snapshots are the seeds. */
#include <sodium.h>
#include <stdlib.h>

#include "session/session.h"
#include "snapshot/seal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    HEAD_BYTES = 80,
    ROWS = 40,
};

static const ax_config config = {
    .max_sessions = 1,
    .max_memory = 64 << 20,
    .max_session_memory = 16 << 20,
    .max_stages = 16,
    .max_pipeline_bytes = 4096,
    .max_streams = 4,
    .max_window = 16,
    .max_work = 2e7,
    .max_idle_timeout = 1,
};

static void end(ax_transaction *transaction, ax_status status)
{
    if (status == AX_OK)
        ax_transaction_commit(transaction);
    else
        ax_transaction_rollback(transaction);
    *transaction = (ax_transaction){.arena = transaction->arena, .error = transaction->error};
}

/* A chunk in the layout that an input was saved with meets the restored state, not a fresh one. */
static ax_status run_chunk(ax_session *session, ax_transaction *transaction, size_t port,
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

static ax_status save(const ax_session *session, ax_transaction *transaction)
{
    ax_snapshot_content content = {0};
    ax_encoded encoded;
    AX_TRY(ax_session_save(session, transaction, &content));
    return ax_snapshot_encode(&content, transaction, &encoded);
}

/* `reading` keeps the content's layouts alive meanwhile. */
static ax_status restore_and_run(ax_session *session, ax_bytes encoded, ax_transaction *reading)
{
    ax_snapshot_content content;
    AX_TRY(ax_snapshot_decode(encoded, &session->budget, reading, &content));
    ax_transaction step = {.arena = reading->arena, .error = reading->error};
    ax_status status = ax_session_restore(session, &content, &step);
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
    ax_budget budget = {.name = "the fuzzer", .limit = config.max_memory};
    ax_subjects subjects;
    ax_subjects_init(&subjects, &config, &budget);
    ax_error error;
    ax_session *session = sodium_init() < 0 ? NULL : ax_session_new(&subjects.anonymous, &error);
    if (!session)
        abort();
    ax_arena arena = {.budget = &session->budget};
    ax_transaction transaction = {.arena = &arena, .error = &error};

    static const ax_key_list no_keys;
    ax_bytes content = {0};
    size_t frame_bytes = ax_snapshot_sealed_size(0);
    if (ax_snapshot_unseal(&no_keys, "", (ax_bytes){data, size}, &arena, &content, &error) != AX_OK)
        content =
            size < frame_bytes ? (ax_bytes){data, size} : (ax_bytes){data + HEAD_BYTES, size - frame_bytes};
    end(&transaction, restore_and_run(session, content, &transaction));

    ax_arena_free(&arena);
    ax_session_release(session);
    if (budget.used)
        abort();
    return 0;
}
