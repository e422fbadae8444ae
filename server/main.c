/* axdsp-server's main thread: starts the parts, attends to signals and timeouts, and stops them in order. */
#include <errno.h>
#include <libgen.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "fronts/admin/admin.h"
#include "fronts/grpc/grpc.h"
#include "fronts/nng/rep.h"
#include "link/url.h"
#include "net/network.h"
#include "platform/event_log.h"
#include "platform/flags.h"
#include "platform/priority.h"
#include "platform/realtime.h"
#include "usage/explanation.h"

enum {
    EXIT_USAGE = 2,
    SWEEP_MILLISECONDS = 100,
    DRAINING_SWEEP_MILLISECONDS = 20,
};

typedef struct {
    const ax_config *config;
    ax_service *service;
    ax_network *network;
    int signals;
    uint64_t drain_deadline; /* 0 until it drains */
    bool must_stop;
} server;

static void prepare_process(const ax_config *config)
{
#ifdef __GLIBC__
    /* Otherwise each large message is mapped afresh, and faulting its pages in costs more than copying it. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, config->lock_memory ? -1 : 64 << 20);
    /* Each heap keeps the most that it has ever held. With one for each thread, their sum creeps far past the
     * budget as the load moves between them. A steady chunk takes the one heap's lock only for its reply. */
    mallopt(M_ARENA_MAX, 1);
#else
    (void)config;
#endif
    signal(SIGPIPE, SIG_IGN);
    ax_priority_of_io();
}

/* Threads inherit the mask, so this comes before any is started. */
static ax_status watch_signals(server *self, ax_error *error)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &watched, NULL);
    self->signals = signalfd(-1, &watched, SFD_CLOEXEC);
    if (self->signals < 0)
        return ax_error_set(error, AX_INTERNAL, "signals", "cannot watch signals: %s", strerror(errno));
    return AX_OK;
}

static void reload(server *self)
{
    ax_error keys, certificates;
    bool has_keys = ax_service_reload(self->service, &keys) == AX_OK;
    bool has_certificates = ax_network_reload(self->network, &certificates) == AX_OK;
    if (!has_keys)
        ax_log(AX_LOG_ERROR, "reload_failed", "the old keys stay in force: %s", keys.message);
    if (!has_certificates)
        ax_log(AX_LOG_ERROR, "reload_failed", "the old certificates stay in force: %s", certificates.message);
    if (has_keys && has_certificates)
        ax_log(AX_LOG_INFO, "reloaded", "read the keys and certificates again");
}

static void drain(server *self)
{
    self->drain_deadline = ax_clock_now() + (uint64_t)(self->config->drain_timeout * 1e9);
    ax_service_drain(self->service);
    ax_network_drain(self->network);
    ax_log(AX_LOG_INFO, "draining", "waiting up to %g s for %lld sessions to move",
           self->config->drain_timeout, (long long)ax_metrics_read(AX_METRIC_SESSIONS));
}

static void take_signal(server *self)
{
    struct signalfd_siginfo taken;
    if (read(self->signals, &taken, sizeof taken) != sizeof taken)
        return;
    if (taken.ssi_signo == SIGHUP)
        reload(self);
    else if (taken.ssi_signo == SIGTERM && !self->drain_deadline)
        drain(self);
    /* A private server shares its parent's terminal, and the parent decides what Ctrl-C means. */
    else if (taken.ssi_signo == SIGTERM || !self->config->exit_on_eof)
        self->must_stop = true;
}

static bool input_has_ended(void)
{
    char ignored[256];
    ssize_t count = read(STDIN_FILENO, ignored, sizeof ignored);
    return count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
}

static bool has_drained(const server *self)
{
    return self->drain_deadline &&
           (ax_metrics_read(AX_METRIC_SESSIONS) == 0 || ax_metrics_read(AX_METRIC_CONNECTIONS) == 0 ||
            ax_clock_now() >= self->drain_deadline);
}

static void serve(server *self)
{
    struct pollfd watched[] = {
        {.fd = self->signals, .events = POLLIN},
        {.fd = self->config->exit_on_eof ? STDIN_FILENO : -1, .events = POLLIN},
    };
    while (!self->must_stop && !has_drained(self)) {
        int wait = self->drain_deadline ? DRAINING_SWEEP_MILLISECONDS : SWEEP_MILLISECONDS;
        if (poll(watched, AX_COUNT(watched), wait) > 0) {
            if (watched[0].revents)
                take_signal(self);
            if (watched[1].revents && input_has_ended())
                self->must_stop = true;
        }
        ax_service_sweep(self->service);
    }
}

/* A parent that was killed cannot remove the directory that it made for its private socket. */
static void remove_socket_directories(const ax_option_list *urls)
{
    ax_url url;
    ax_error ignored;
    for (size_t index = 0; index < urls->count; index++)
        if (ax_url_parse(urls->items[index], AX_URL_TO_LISTEN, &url, &ignored) == AX_OK && url.is_ipc)
            rmdir(dirname(url.host));
}

static ax_status start(server *self, ax_error *error)
{
    const ax_config *config = self->config;
    prepare_process(config);
    ax_log_configure(&(ax_log_options){.level = (ax_log_level)config->log_level,
                                       .json = config->log_format == 1,
                                       .lines_per_second = (unsigned)config->log_rate});
    AX_TRY(watch_signals(self, error));
    AX_TRY(ax_realtime_prepare(config, error));
    AX_TRY(ax_service_new(config, &self->service, error));
    static const ax_front *const data[] = {&ax_rep_front, &ax_grpc_front, NULL};
    static const ax_front *const admin[] = {&ax_admin_front, NULL};
    AX_TRY(ax_network_start(self->service, (ax_fronts){data, admin}, &self->network, error));
    ax_log(AX_LOG_INFO, "started", "axdsp-server %s on %s, with %zu workers and %zu MiB", AX_VERSION,
           ax_simd_name(config->simd), config->workers, config->max_memory >> 20);
    if (config->insecure)
        ax_log(AX_LOG_WARNING, "insecure", "--insecure lets it listen without TLS or authentication");
    if (config->lanes.count == 0 && (config->spin > 0 || config->lane_cpu_list || config->realtime))
        ax_log(AX_LOG_WARNING, "no_lane", "--spin, --lane-cpus and --realtime do nothing without a --lane");
    return AX_OK;
}

static int run(const ax_config *config)
{
    server self = {.config = config};
    ax_error error;
    bool has_started = start(&self, &error) == AX_OK;
    if (has_started)
        serve(&self);
    else
        ax_log(AX_LOG_ERROR, "start_failed", "%s", error.message);
    if (self.service)
        ax_directory_close(&self.service->directory);
    ax_network_stop(self.network);
    ax_service_free(self.service);
    if (!has_started)
        return EXIT_FAILURE;
    if (config->exit_on_eof) {
        remove_socket_directories(&config->listen);
        remove_socket_directories(&config->lanes);
    }
    ax_log(AX_LOG_INFO, "stopped", "stopped in order");
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    ax_config config;
    ax_error error;
    int status = EXIT_SUCCESS;
    if (ax_config_parse(&config, argv + (argc > 0), &error) != AX_OK) {
        fprintf(stderr, "axdsp-server: %s\nTry 'axdsp-server --help'.\n", error.message);
        status = EXIT_USAGE;
    } else if (config.wants_help) {
        ax_print_help(NULL, &ax_server_command);
    } else if (config.wants_version) {
        puts("axdsp-server " AX_VERSION);
    } else {
        status = run(&config);
    }
    ax_config_free(&config);
    return status;
}
