/* Starts and stops the listeners, the connections and the admin port together. */
#include "net/network.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "net/admin.h"
#include "net/listener.h"
#include "observe/log.h"

struct ax_network {
    const ax_config *config;
    ax_connections *connections;
    ax_admin *admin;
    size_t listener_count;
    ax_listener listeners[AX_MAX_REPEATS];
};

/* The usual soft limit of 1024 descriptors is below the default number of connections. */
static void raise_descriptor_limit(const ax_config *config)
{
    const rlim_t reserve = 256;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= config->max_connections + reserve)
        return;
    limit.rlim_cur = ax_size_min(limit.rlim_max, config->max_connections + reserve);
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur < config->max_connections)
        ax_log(AX_LOG_WARNING, "few_descriptors",
               "the limit of open files allows fewer than --max-connections, %zu", config->max_connections);
}

static ax_status open_ports(ax_network *network, ax_dispatcher *dispatcher, ax_error *error)
{
    const ax_config *config = network->config;
    network->connections = ax_connections_new(config, dispatcher, error);
    if (!network->connections)
        return error->code;
    for (size_t i = 0; i < config->listen.count; i++) {
        network->listener_count++;
        AX_TRY(ax_listener_open(&network->listeners[i], config->listen.items[i], config, network->connections,
                                error));
    }
    /* Last, so that it never reports ready too early. */
    if (config->admin && !(network->admin = ax_admin_start(config, dispatcher, error)))
        return error->code;
    return AX_OK;
}

ax_status ax_network_start(const ax_config *config, ax_dispatcher *dispatcher, ax_network **started,
                           ax_error *error)
{
    *started = NULL;
    ax_network *network = calloc(1, sizeof *network);
    if (!network)
        return ax_error_no_memory(error);
    network->config = config;
    raise_descriptor_limit(config);
    if (open_ports(network, dispatcher, error) != AX_OK) {
        ax_network_stop(network);
        return error->code;
    }
    if (network->admin)
        printf("admin on %s\n", ax_admin_url(network->admin));
    for (size_t i = 0; i < network->listener_count; i++)
        printf("listening on %s\n", network->listeners[i].url);
    fflush(stdout);
    *started = network;
    return AX_OK;
}

ax_status ax_network_reload(ax_network *network, ax_error *error)
{
    for (size_t i = 0; i < network->listener_count; i++)
        AX_TRY(ax_listener_reload(&network->listeners[i], network->config, error));
    return AX_OK;
}

void ax_network_drain(ax_network *network)
{
    ax_connections_sweep(network->connections);
}

void ax_network_stop(ax_network *network)
{
    if (!network)
        return;
    for (size_t i = 0; i < network->listener_count; i++)
        ax_listener_close(&network->listeners[i]);
    ax_connections_free(network->connections);
    ax_admin_stop(network->admin);
    nng_fini();
    free(network);
}
