/* Starts and stops the listeners and their links together. */
#include "net/network.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "net/listener.h"
#include "platform/event_log.h"

struct ax_network {
    ax_links *links;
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

static ax_status open_ports(ax_network *network, ax_service *service, const ax_front *const *fronts,
                            ax_error *error)
{
    const ax_config *config = service->config;
    if (!(network->links = ax_links_new(service, error)))
        return error->code;
    for (size_t i = 0; i < config->listen.count; i++) {
        ax_listener *listener = &network->listeners[network->listener_count++];
        *listener = (ax_listener){service, network->links, fronts};
        AX_TRY(ax_listener_open(listener, config->listen.items[i], error));
    }
    return AX_OK;
}

ax_status ax_network_start(ax_service *service, const ax_front *const *fronts, ax_network **started,
                           ax_error *error)
{
    *started = NULL;
    ax_network *network = calloc(1, sizeof *network);
    if (!network)
        return ax_error_no_memory(error);
    raise_descriptor_limit(service->config);
    if (open_ports(network, service, fronts, error) != AX_OK) {
        ax_network_stop(network);
        return error->code;
    }
    *started = network;
    return AX_OK;
}

void ax_network_announce(const ax_network *network)
{
    for (size_t i = 0; i < network->listener_count; i++)
        printf("listening on %s\n", ax_url_format(&network->listeners[i].url, NULL).text);
    fflush(stdout);
}

ax_status ax_network_reload(ax_network *network, ax_error *error)
{
    for (size_t i = 0; i < network->listener_count; i++)
        AX_TRY(ax_listener_reload(&network->listeners[i], error));
    return AX_OK;
}

void ax_network_drain(ax_network *network)
{
    ax_links_sweep(network->links);
}

void ax_network_stop(ax_network *network)
{
    if (!network)
        return;
    for (size_t i = 0; i < network->listener_count; i++)
        ax_listener_close(&network->listeners[i]);
    ax_links_free(network->links);
    free(network);
}
