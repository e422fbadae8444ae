/* Checks a client's options, and keeps its addresses and its token. */
#include "remote/replicas.h"

#include <sodium.h>
#include <string.h>

#include "base/clock.h"

static const double shunned_seconds = 60;

static ax_status settle_seconds(double *seconds, double fallback, const char *name, ax_error *error)
{
    if (!(*seconds >= 0))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option", "%s is %g, but must be 0 or more", name,
                            *seconds);
    if (*seconds == 0)
        *seconds = fallback;
    return AX_OK;
}

static ax_status settle_options(ax_replicas *replicas, const ax_remote_lists *lists, ax_error *error)
{
    axdsp_client_options *options = &replicas->options;
    AX_TRY(settle_seconds(&options->timeout, 60, "timeout", error));
    AX_TRY(settle_seconds(&options->recovery_timeout, 10, "recovery_timeout", error));
    AX_TRY(settle_seconds(&options->snapshot_interval, 10, "snapshot_interval", error));
    AX_TRY(settle_seconds(&options->spin, 0, "spin", error));
    if ((unsigned)options->recovery > AXDSP_RECOVER_FAILOVER)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option", "%d is not a kind of recovery",
                            (int)options->recovery);
    if (options->recovery == AXDSP_RECOVER_DEFAULT)
        options->recovery = lists->addresses.count > 1 ? AXDSP_RECOVER_FAILOVER : AXDSP_RECOVER_RESUME;
    if (!options->max_reply_bytes)
        options->max_reply_bytes = (size_t)1 << 30;
    const char *name = options->tls_server_name;
    replicas->settings =
        (ax_connection_settings){.max_body_size = options->max_reply_bytes,
                                 .spin = options->spin,
                                 .watches_host = options->recovery == AXDSP_RECOVER_FAILOVER};
    if (name && *name && !(replicas->settings.server_name = ax_arena_text(&replicas->arena, name, error)))
        return error->code;
    return AX_OK;
}

static const char *or_null(const char *text)
{
    return text && *text ? text : NULL;
}

static ax_status prepare_tls(ax_replicas *replicas, ax_error *error)
{
    const axdsp_client_options *options = &replicas->options;
    ax_tls_files files = {or_null(options->tls_cert_file), or_null(options->tls_key_file),
                          or_null(options->tls_ca_file)};
    size_t tls_count = 0;
    for (size_t i = 0; i < replicas->count; i++)
        tls_count += replicas->items[i].address.url.is_tls;
    /* Whoever names a certificate means the stream to be protected. */
    if (!tls_count && (files.authority || files.certificate || files.key))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                            "TLS files are given, but no address starts with tls+tcp://");
    if (tls_count && !(replicas->settings.tls = ax_tls_client_context(&files, error)))
        return error->code;
    return AX_OK;
}

static ax_status prepare_addresses(ax_replicas *replicas, const ax_remote_lists *lists, ax_error *error)
{
    ax_names urls = lists->addresses;
    const char *private_url = replicas->server.url;
    if (urls.count && lists->limits.count)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                            "limits are for an embedded client or a private server; %s has its own",
                            urls.items[0]);
    if (!urls.count) {
        AX_TRY(ax_private_server_start(&replicas->server, lists->server_arguments, lists->limits,
                                       &replicas->arena, error));
        urls = (ax_names){1, &private_url};
    }
    if (!(replicas->items = ax_arena_zeroed(&replicas->arena, urls.count, sizeof *replicas->items, error)))
        return error->code;
    replicas->count = urls.count;
    for (size_t i = 0; i < urls.count; i++) {
        ax_address *address = &replicas->items[i].address;
        AX_TRY(ax_url_parse(urls.items[i], AX_URL_TO_DIAL, &address->url, error));
        if (!(address->text = ax_arena_text(&replicas->arena, urls.items[i], error)))
            return error->code;
    }
    return AX_OK;
}

static void forget_token(char *token)
{
    if (token)
        sodium_memzero(token, strlen(token));
    ax_budget_free(token);
}

ax_status ax_replicas_set_token(ax_replicas *replicas, const char *token, ax_error *error)
{
    size_t size = strlen(token) + 1;
    char *copy = ax_budget_alloc(NULL, size, 1, error);
    if (!copy)
        return error->code;
    memcpy(copy, token, size);
    ax_fork_lock();
    forget_token(replicas->token);
    replicas->token = copy;
    replicas->token_version++;
    ax_fork_unlock();
    return AX_OK;
}

ax_status ax_replicas_newer_token(ax_replicas *replicas, unsigned *version, ax_arena *arena,
                                  const char **token, ax_error *error)
{
    if (*version == replicas->token_version)
        return AX_OK;
    ax_fork_lock();
    *token = ax_arena_text(arena, replicas->token, error);
    if (*token)
        *version = replicas->token_version;
    ax_fork_unlock();
    return *token ? AX_OK : error->code;
}

void ax_replica_shun(ax_replica *replica)
{
    replica->shunned_until = ax_clock_seconds() + shunned_seconds;
}

bool ax_replica_is_shunned(const ax_replica *replica)
{
    return ax_clock_seconds() < replica->shunned_until;
}

static ax_status start(ax_replicas *replicas, const ax_remote_lists *lists, ax_error *error)
{
    if (sodium_init() < 0)
        return ax_error_set(error, AX_INTERNAL, "sodium", "libsodium cannot start");
    AX_TRY(settle_options(replicas, lists, error));
    if (or_null(replicas->options.token))
        AX_TRY(ax_replicas_set_token(replicas, replicas->options.token, error));
    AX_TRY(prepare_addresses(replicas, lists, error));
    return prepare_tls(replicas, error);
}

ax_replicas *ax_replicas_new(const axdsp_client_options *options, const ax_remote_lists *lists,
                             ax_error *error)
{
    ax_replicas *replicas = ax_budget_alloc(NULL, 1, sizeof *replicas, error);
    if (!replicas)
        return NULL;
    *replicas = (ax_replicas){.references = 1, .options = *options};
    if (start(replicas, lists, error) == AX_OK)
        return replicas;
    ax_replicas_release(replicas);
    return NULL;
}

void ax_replicas_release(ax_replicas *replicas)
{
    if (--replicas->references)
        return;
    ax_private_server_stop(&replicas->server);
    if (replicas->settings.tls)
        ax_tls_context_free(replicas->settings.tls);
    forget_token(replicas->token);
    ax_arena_free(&replicas->arena);
    ax_budget_free(replicas);
}
