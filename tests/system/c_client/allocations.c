/* Runs every kind of call once for each allocation that the library makes, with that allocation failing. A
 * call that fails is made again, and the replies must be those of a run without failures. The library is
 * linked in with malloc and free wrapped. The arguments are the addresses of two servers, or "embedded". */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "digest.h"
#include "scenario.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker chooses these names. */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void __real_free(void *memory), __wrap_free(void *memory);
int __real_socket(int domain, int type, int protocol), __wrap_socket(int domain, int type, int protocol);

static size_t allocations, failing, alive;
static int newest_socket = -1;
static bool fails_next_socket;

void *__wrap_malloc(size_t size)
{
    void *memory = ++allocations == failing ? NULL : __real_malloc(size);
    alive += memory != NULL;
    return memory;
}

void __wrap_free(void *memory)
{
    alive -= memory != NULL;
    __real_free(memory);
}

int __wrap_socket(int domain, int type, int protocol)
{
    newest_socket = fails_next_socket ? -1 : __real_socket(domain, type, protocol);
    fails_next_socket = false;
    return newest_socket;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static axdsp_error error;
static size_t errors;

static bool must_repeat(axdsp_status status)
{
    if (status == AXDSP_OK ||
        (status == AXDSP_RESOURCE_EXHAUSTED && ++errors == 1 && failing && allocations >= failing))
        return status != AXDSP_OK;
    fprintf(stderr, "with allocation %zu failing: %s: %s\n", failing, axdsp_status_name(status),
            error.message);
    exit(1);
}

#define PERSIST(call)                                                                                        \
    do {                                                                                                     \
    } while (must_repeat(call))

static bool is_embedded;

/* An embedded request that lacks memory is refused, and so has to be sent again. */
static axdsp_status exchange(axdsp_session *session, size_t step, const axdsp_reply **reply)
{
    axdsp_status status = scenario_send(&(scenario){3, 100, 4}, session, step, &error);
    return status == AXDSP_OK ? axdsp_receive(session, reply, &error) : status;
}

static uint64_t stream(axdsp_session *session, size_t first, size_t count)
{
    uint64_t digest = 0;
    for (size_t step = first; !is_embedded && step < first + count; step++)
        PERSIST(scenario_send(&(scenario){3, 100, 4}, session, step, &error));
    for (size_t step = first; step < first + count; step++) {
        const axdsp_reply *reply;
        PERSIST(is_embedded ? exchange(session, step, &reply) : axdsp_receive(session, &reply, &error));
        digest = digest * 31 + digest_reply(reply);
    }
    return digest;
}

static uint64_t run_everything(const axdsp_client_options *options)
{
    axdsp_client *client;
    axdsp_session *session, *copy;
    axdsp_bytes snapshot;
    PERSIST(axdsp_connect(NULL, options, &client, &error));
    PERSIST(axdsp_get_server_info(client, NULL, &error));
    PERSIST(axdsp_list_processors(client, "ewma", NULL, &error));
    PERSIST(axdsp_check(client, &scenario_pipeline, NULL, NULL, 0, NULL, &error));
    PERSIST(axdsp_open(client, &scenario_pipeline, NULL, &session, &error));
    uint64_t digest = stream(session, 0, 5);
    shutdown(newest_socket, SHUT_RDWR);
    digest += stream(session, 5, 2);
    /* The server seems to be gone, so the session is restored on the other. */
    shutdown(newest_socket, SHUT_RDWR);
    fails_next_socket = true;
    digest += stream(session, 7, 2);
    PERSIST(axdsp_read_state(session, "low", NULL, NULL, &error));
    PERSIST(axdsp_snapshot(session, &snapshot, &error));
    PERSIST(axdsp_restore(client, snapshot, &copy, &error));
    digest += stream(copy, 9, 1);
    axdsp_close(copy, NULL);
    axdsp_close(session, NULL);
    axdsp_disconnect(client);
    return digest;
}

/* Also shows that a steady stream allocates nothing, with the snapshots for failover aside. */
static size_t allocations_of_a_steady_stream(const char *address)
{
    static const float samples[30][256];
    axdsp_layout_spec spec = {.dtype = AXDSP_FLOAT32, .rank = 2, .dims = {"time", "ch"}, .shape = {0, 256}};
    axdsp_chunk chunk = {.rows = 30, .data = samples};
    axdsp_client *client;
    axdsp_session *session;
    PERSIST(axdsp_layout_new(&spec, &chunk.layout, &error));
    PERSIST(axdsp_connect(address, NULL, &client, &error));
    PERSIST(axdsp_open(client, NULL, NULL, &session, &error));
    for (int i = 0; i < 300; i++) {
        if (i == 10)
            allocations = 0;
        PERSIST(axdsp_process(session, NULL, &chunk, NULL, &error));
    }
    size_t counted = allocations;
    axdsp_close(session, NULL);
    axdsp_disconnect(client);
    axdsp_layout_release(chunk.layout);
    return counted;
}

int main(int count, char **arguments)
{
    axdsp_client_options options = {
        AXDSP_INIT(axdsp_client_options), .addresses = {(size_t)count - 1, (const char **)arguments + 1},
        .token = "unused", .recovery = AXDSP_RECOVER_FAILOVER, .replay_bytes = 2000};
    is_embedded = count == 2;
    printf("steady %zu\n", allocations_of_a_steady_stream(arguments[1]));
    uint64_t expected = run_everything(&options);
    size_t reported = 0;
    do {
        failing++;
        allocations = errors = 0;
        if (run_everything(&options) != expected || alive) {
            fprintf(stderr, "with allocation %zu failing, the replies differ or %zu blocks leak\n", failing,
                    alive);
            return 1;
        }
        reported += errors;
    } while (allocations >= failing);
    printf("failed %zu\nreported %zu\n", failing - 1, reported);
    return 0;
}
