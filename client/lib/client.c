/* A client's life: its options, its addresses and its token. */
#include "client.h"

#include <math.h>
#include <sodium.h>
#include <string.h>

#include "convert.h"
#include "deadline.h"

static const double first_pause = 0.005, longest_pause = 0.25;

static ax_status settle_seconds(double *seconds, double fallback, const char *name, ax_error *error)
{
    if (!(*seconds >= 0))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option", "%s is %g, but must be 0 or more", name,
                            *seconds);
    if (*seconds == 0)
        *seconds = fallback;
    return AX_OK;
}

static ax_status settle_options(axdsp_client *client, ax_error *error)
{
    axdsp_client_options *options = &client->options;
    AX_TRY(settle_seconds(&options->timeout, 60, "timeout", error));
    AX_TRY(settle_seconds(&options->recovery_timeout, 10, "recovery_timeout", error));
    AX_TRY(settle_seconds(&options->snapshot_interval, 10, "snapshot_interval", error));
    if ((unsigned)options->recovery > AXDSP_RECOVER_FAILOVER)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option", "%d is not a kind of recovery",
                            (int)options->recovery);
    if (options->recovery == AXDSP_RECOVER_DEFAULT)
        options->recovery = options->addresses.count > 1 ? AXDSP_RECOVER_FAILOVER : AXDSP_RECOVER_RESUME;
    if (!options->max_reply_bytes)
        options->max_reply_bytes = (size_t)1 << 30;
    const char *name = options->tls_server_name;
    options->tls_server_name = NULL;
    if (name && *name && !(options->tls_server_name = ax_arena_text(&client->arena, name, error)))
        return error->code;
    return AX_OK;
}

static const char *or_null(const char *text)
{
    return text && *text ? text : NULL;
}

static ax_status prepare_tls(axdsp_client *client, ax_error *error)
{
    const axdsp_client_options *options = &client->options;
    ax_tls_files files = {or_null(options->tls_cert_file), or_null(options->tls_key_file),
                          or_null(options->tls_ca_file)};
    size_t tls_count = 0;
    for (size_t i = 0; i < client->address_count; i++)
        tls_count += client->addresses[i].is_tls;
    /* Whoever names a certificate means the stream to be protected. */
    if (!tls_count && (files.authority || files.certificate || files.key))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                            "TLS files are given, but no address starts with tls+tcp://");
    if (tls_count && !(client->tls = ax_tls_client_context(&files, error)))
        return error->code;
    return AX_OK;
}

static ax_status prepare_addresses(axdsp_client *client, ax_error *error)
{
    ax_names urls = ax_import_names(client->options.addresses);
    const char *private_url = client->server.url;
    if (!urls.count) {
        AX_TRY(ax_private_server_start(&client->server, ax_import_names(client->options.server_arguments),
                                       &client->arena, error));
        urls = (ax_names){1, &private_url};
    }
    AX_TRY(ax_require(urls.items, "addresses", error));
    ax_address *addresses = ax_arena_alloc(&client->arena, urls.count, sizeof *addresses, error);
    if (!addresses)
        return error->code;
    for (size_t i = 0; i < urls.count; i++)
        AX_TRY(ax_address_parse(urls.items[i], &client->arena, &addresses[i], error));
    client->addresses = addresses;
    client->address_count = urls.count;
    return prepare_tls(client, error);
}

static void forget_token(char *token)
{
    if (token)
        sodium_memzero(token, strlen(token));
    ax_budget_free(token);
}

static ax_status set_token(axdsp_client *client, const char *token, ax_error *error)
{
    AX_TRY(ax_require(client, "client", error));
    size_t size = token ? strlen(token) + 1 : 1;
    char *copy = ax_budget_alloc(NULL, size, 1, error);
    if (!copy)
        return error->code;
    memcpy(copy, token ? token : "", size);
    pthread_mutex_lock(&client->token_mutex);
    forget_token(client->token);
    client->token = copy;
    client->token_version++;
    pthread_mutex_unlock(&client->token_mutex);
    return AX_OK;
}

axdsp_status axdsp_set_token(axdsp_client *client, const char *token, axdsp_error *error)
{
    ax_error cause;
    return ax_publish_status(set_token(client, token, &cause), &cause, error);
}

ax_status ax_client_newer_token(axdsp_client *client, unsigned *version, ax_arena *arena, const char **token,
                                ax_error *error)
{
    if (*version == client->token_version)
        return AX_OK;
    pthread_mutex_lock(&client->token_mutex);
    *token = ax_arena_text(arena, client->token, error);
    if (*token)
        *version = client->token_version;
    pthread_mutex_unlock(&client->token_mutex);
    return *token ? AX_OK : error->code;
}

bool ax_failure_may_pass(const ax_error *error)
{
    return error->code == AX_UNAVAILABLE || error->code == AX_DEADLINE_EXCEEDED;
}

/* A replica that is full is no reason to wait, but another may have room. */
static bool is_full(const ax_error *error)
{
    return strcmp(error->reason, "session_limit") == 0 || strcmp(error->reason, "connection_limit") == 0 ||
           strcmp(error->reason, "memory_limit") == 0;
}

/* Replicas differ in limits, keys and release while a change is rolled out. */
static bool is_unfit(const ax_error *error)
{
    return !is_full(error) && strcmp(error->reason, "out_of_memory") != 0 &&
           (error->code == AX_RESOURCE_EXHAUSTED || error->code == AX_FAILED_PRECONDITION);
}

/* `may_pass` says whether another round could end differently. */
static ax_status try_each_once(ax_channel *channel, size_t first, ax_attempt *attempt, void *context,
                               bool *may_pass, ax_error *error)
{
    axdsp_client *client = channel->client;
    /* A server that hangs must leave time for the others. */
    double patience = client->options.timeout;
    if (client->address_count > 1)
        patience = fmin(patience, client->options.recovery_timeout / (double)(client->address_count + 1));
    *may_pass = false;
    ax_error unfit = {0};
    for (size_t i = 0; i < client->address_count; i++) {
        size_t address = (first + i) % client->address_count;
        if (ax_channel_connect(channel, address, ax_now() + patience, error) == AX_OK &&
            (!attempt || attempt(context, error) == AX_OK)) {
            client->preferred = address;
            return AX_OK;
        }
        ax_connection_close(&channel->connection);
        if (ax_failure_may_pass(error)) {
            *may_pass = true;
        } else if (is_unfit(error)) {
            unfit = *error;
        } else if (!is_full(error)) {
            *may_pass = false;
            return error->code;
        }
    }
    /* It tells the caller more than that another replica is down, and waiting is unlikely to cure it. */
    if (unfit.code != AX_OK) {
        *may_pass = false;
        *error = unfit;
    }
    return error->code;
}

ax_status ax_client_try_addresses(ax_channel *channel, size_t first, double deadline, ax_attempt *attempt,
                                  void *context, ax_error *error)
{
    double pause = first_pause;
    for (bool may_pass; try_each_once(channel, first, attempt, context, &may_pass, error) != AX_OK;) {
        /* Nothing starts a private server again. */
        if (!may_pass || channel->client->server.process || ax_now() >= deadline)
            return error->code;
        /* Jitter keeps the clients of a lost server from coming back all at once. */
        double share = 0.5 + randombytes_uniform(512) / 1024.0;
        ax_wait_until(-1, 0, fmin(ax_now() + share * pause, deadline));
        pause = fmin(2 * pause, longest_pause);
    }
    return AX_OK;
}

static ax_status start(axdsp_client *client, const char *address, const axdsp_client_options *options,
                       ax_error *error)
{
    if (sodium_init() < 0)
        return ax_error_set(error, AX_INTERNAL, "sodium", "libsodium cannot start");
    AX_TRY(ax_import_sized(options, &client->options, sizeof client->options, "axdsp_client_options", error));
    if (or_null(address))
        client->options.addresses = (axdsp_names){1, &address};
    AX_TRY(settle_options(client, error));
    if (or_null(client->options.token))
        AX_TRY(set_token(client, client->options.token, error));
    AX_TRY(prepare_addresses(client, error));
    return ax_client_try_addresses(&client->channel, 0, 0, NULL, NULL, error);
}

axdsp_status axdsp_connect(const char *address, const axdsp_client_options *options, axdsp_client **client,
                           axdsp_error *error)
{
    ax_error cause;
    if (ax_require(client, "client", &cause) != AX_OK ||
        !(*client = ax_budget_alloc(NULL, 1, sizeof **client, &cause)))
        return ax_publish_status(cause.code, &cause, error);
    **client =
        (axdsp_client){.references = 1, .token_mutex = PTHREAD_MUTEX_INITIALIZER, .channel.client = *client};
    ax_status status = start(*client, address, options, &cause);
    if (status != AX_OK) {
        axdsp_disconnect(*client);
        *client = NULL;
    }
    return ax_publish_status(status, &cause, error);
}

void ax_client_release(axdsp_client *client)
{
    if (--client->references)
        return;
    ax_private_server_stop(&client->server);
    if (client->tls)
        ax_tls_context_free(client->tls);
    forget_token(client->token);
    pthread_mutex_destroy(&client->token_mutex);
    ax_arena_free(&client->arena);
    ax_budget_free(client);
}

void axdsp_disconnect(axdsp_client *client)
{
    if (!client)
        return;
    ax_channel_free(&client->channel);
    ax_result_free(&client->result);
    ax_client_release(client);
}
