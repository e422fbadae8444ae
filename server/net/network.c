/* Starts and stops the listeners and their links together. */
#include "net/network.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "net/listener.h"
#include "platform/event_log.h"

struct ax_network {
    ax_links *links;
    ax_lane_places lanes;
    size_t listener_count;
    ax_listener listeners[2 * AX_MAX_REPEATS + 1]; /* --listen, --lane and --admin */
};

/* The usual soft limit of 1024 descriptors is below the default number of connections. */
static void raise_descriptor_limit(const ax_config *config)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur < config->max_connections)
        ax_log(AX_LOG_WARNING, "few_descriptors",
               "the limit of open files allows fewer than --max-connections, %zu", config->max_connections);
}

static ax_status open_listeners(ax_network *network, ax_listener kind, const char *const *addresses,
                                size_t count, ax_error *error)
{
    for (size_t i = 0; i < count; i++) {
        ax_listener *listener = &network->listeners[network->listener_count++];
        *listener = kind;
        AX_TRY(ax_listener_open(listener, addresses[i], error));
    }
    return AX_OK;
}

static ax_status open_ports(ax_network *network, ax_service *service, ax_fronts fronts, ax_error *error)
{
    const ax_config *config = service->config;
    ax_lane_places_init(&network->lanes, config);
    if (!(network->links = ax_links_new(service, error)))
        return error->code;
    ax_listener kind = {service, network->links, AX_PORT_DATA, fronts.data};
    AX_TRY(open_listeners(network, kind, config->listen.items, config->listen.count, error));
    kind.lanes = &network->lanes;
    AX_TRY(open_listeners(network, kind, config->lanes.items, config->lanes.count, error));
    /* Last, so that it never reports ready too early. */
    kind = (ax_listener){service, network->links, AX_PORT_ADMIN, fronts.admin};
    return open_listeners(network, kind, &config->admin, config->admin != NULL, error);
}

static void announce(const ax_network *network)
{
    size_t count = network->listener_count;
    if (network->listeners[count - 1].port == AX_PORT_ADMIN)
        printf("admin on %s\n", ax_url_format(&network->listeners[--count].url, "http").text);
    for (size_t i = 0; i < count; i++)
        printf("listening on %s\n", ax_url_format(&network->listeners[i].url, NULL).text);
    fflush(stdout);
}

ax_status ax_network_start(ax_service *service, ax_fronts fronts, ax_network **started, ax_error *error)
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
    announce(network);
    *started = network;
    return AX_OK;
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
    nng_fini();
    free(network);
}
