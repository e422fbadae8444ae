/* A lane's thread holds its link's mutex except while it waits. Another thread that takes the mutex
 * meanwhile, such as the sweeper, leaves all reading to the lane, and wakes it if there is news. */
#include "net/lane.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "link/spin.h"
#include "platform/realtime.h"

enum {
    MOST_WITHOUT_PLACE = 64 /* threads that refuse their client; a further connection is closed at once */
};

static const struct timeval steady_timeout = {.tv_usec = 100000};

typedef struct {
    ax_link link; /* first, so that a link's address is its lane's */
    ax_links *all;
    ax_lane_places *places;
    int socket, alarm;
    ax_spinner spinner;
    ax_error refusal;

    bool is_waiting;                /* for the alarm too */
    struct iovec to_read, to_write; /* empty unless the link awaits one */
} lane;

static void wake(lane *self)
{
    if (self->is_waiting)
        eventfd_write(self->alarm, 1);
    self->is_waiting = false;
}

static size_t try_write(ax_link *link, const ax_link_part *parts, size_t count)
{
    struct iovec vectors[3];
    for (size_t i = 0; i < count; i++)
        vectors[i] = (struct iovec){(void *)parts[i].bytes, parts[i].size};
    struct msghdr message = {.msg_iov = vectors, .msg_iovlen = count};
    ssize_t size = sendmsg(((lane *)link)->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    return size > 0 ? (size_t)size : 0;
}

static void start_write(ax_link *link, const uint8_t *bytes, size_t size)
{
    ((lane *)link)->to_write = (struct iovec){(void *)bytes, size};
    wake((lane *)link);
}

static void start_read(ax_link *link, uint8_t *bytes, size_t capacity)
{
    ((lane *)link)->to_read = (struct iovec){bytes, capacity};
    wake((lane *)link);
}

static void close_socket(ax_link *link)
{
    shutdown(((lane *)link)->socket, SHUT_RDWR);
    wake((lane *)link);
}

static void resume(ax_link *link)
{
    ax_link_advance(link);
    wake((lane *)link);
    pthread_mutex_unlock(&link->mutex);
}

static const ax_transport lane_transport = {try_write, start_write, start_read, close_socket, resume};

/* Tells the link how a read or a write has ended, unless it must be tried again. `result` is a size, or an
 * errno negated. */
static void conclude(lane *self, struct iovec *awaited, ssize_t result, void (*tell)(ax_link *, size_t))
{
    if ((result == -EAGAIN || result == -EINTR) && self->link.phase != AX_LINK_CLOSED)
        return;
    *awaited = (struct iovec){0};
    tell(&self->link, result > 0 ? (size_t)result : 0);
    ax_link_advance(&self->link);
}

static ssize_t size_or_errno(ssize_t result)
{
    return result < 0 ? -errno : result;
}

/* The wait of a steady loop, in which only the peer can have news: a spin, and then a plain blocking read,
 * which saves a system call. It cannot be woken but by closing, so the socket's timeout bounds it. Returns
 * whether that passed. */
static bool await_request(lane *self)
{
    struct iovec into = self->to_read;
    pthread_mutex_unlock(&self->link.mutex);
    ax_spin(&self->spinner, self->socket, POLLIN, INFINITY);
    ssize_t result = size_or_errno(recv(self->socket, into.iov_base, into.iov_len, 0));
    pthread_mutex_lock(&self->link.mutex);
    conclude(self, &self->to_read, result, ax_link_read);
    return result == -EAGAIN;
}

/* Sleeps until the socket is ready for what the link awaits, or another thread has news. */
static void await_anything(lane *self)
{
    struct iovec *in = &self->to_read, *out = &self->to_write;
    short events = (short)((in->iov_base ? POLLIN : 0) | (out->iov_base ? POLLOUT : 0));
    struct pollfd watched[] = {{events ? self->socket : -1, events}, {self->alarm, POLLIN}};
    self->is_waiting = true;
    pthread_mutex_unlock(&self->link.mutex);
    if (poll(watched, AX_COUNT(watched), -1) > 0 && watched[1].revents)
        eventfd_read(self->alarm, &(eventfd_t){0});
    pthread_mutex_lock(&self->link.mutex);
    self->is_waiting = false;

    if (out->iov_base && (watched[0].revents & ~POLLIN)) {
        ssize_t result = send(self->socket, out->iov_base, out->iov_len, MSG_NOSIGNAL | MSG_DONTWAIT);
        conclude(self, out, size_or_errno(result), ax_link_wrote);
    }
    if (in->iov_base && (watched[0].revents & ~POLLOUT))
        conclude(self, in, size_or_errno(recv(self->socket, in->iov_base, in->iov_len, MSG_DONTWAIT)),
                 ax_link_read);
}

static void serve(lane *self)
{
    ax_link *link = &self->link;
    setsockopt(self->socket, SOL_SOCKET, SO_RCVTIMEO, &steady_timeout, sizeof steady_timeout);
    ax_link_advance(link);
    for (bool is_idle = false; !ax_link_has_ended(link);) {
        bool awaits_only_peer = link->phase == AX_LINK_OPEN && self->to_read.iov_base &&
                                !self->to_write.iov_base && link->unfinished_requests == 0;
        if (awaits_only_peer && !is_idle) {
            is_idle = await_request(self);
        } else {
            await_anything(self);
            is_idle = false;
        }
    }
}

/* Once its place among the links is released, the server may stop, so that comes last. */
static void free_lane(lane *self)
{
    ax_links *all = self->all;
    close(self->socket);
    close(self->alarm);
    ax_link_free(&self->link);
    ax_tls_end_thread();
    self->places->threads--;
    ax_budget_free(self);
    ax_links_release_place(all, AX_PORT_DATA);
}

static void *run(void *argument)
{
    lane *self = argument;
    ax_link *link = &self->link;
    pthread_setname_np(pthread_self(), "axdsp-lane");
    int cpu = -1;
    bool has_place = ax_lane_places_take(self->places, &cpu, &self->refusal) == AX_OK;
    if (has_place && ax_realtime_enter(cpu, link->config->realtime, &self->refusal) == AX_OK) {
        self->spinner.seconds = link->config->spin;
    } else {
        link->refusal = &self->refusal;
        ax_link_report(link, AX_METRIC_DROPPED_AT_LIMIT, "%s", self->refusal.message);
    }
    ax_links_add(self->all, link);
    serve(self);
    pthread_mutex_unlock(&link->mutex);
    if (has_place)
        ax_lane_places_release(self->places, cpu);
    ax_links_remove(self->all, link);
    free_lane(self);
    return NULL;
}

static ax_status start(lane *self, ax_tls_context *tls, ax_error *error)
{
    size_t threads = ++self->places->threads, most = self->link.config->max_lanes;
    AX_TRY(ax_link_open(&self->link, tls, error));
    if (threads > most + MOST_WITHOUT_PLACE)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "lane_limit", "the server has its --max-lanes, %zu",
                            most);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, self);
    if (failure)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "no_thread", "cannot start a lane: %s",
                            strerror(failure));
    pthread_detach(thread);
    return AX_OK;
}

void ax_lane_adopt(ax_links *all, ax_lane_places *places, ax_link link, ax_lane_socket socket,
                   ax_tls_context *tls)
{
    link.transport = &lane_transport;
    link.has_own_thread = true;
    ax_error error;
    lane *self = ax_links_new_link(all, &link, sizeof *self, &error);
    if (self) {
        *self = (lane){
            .link = link, .all = all, .places = places, .socket = socket.descriptor, .alarm = socket.alarm};
        if (start(self, tls, &error) == AX_OK)
            return;
        free_lane(self);
    } else {
        close(socket.descriptor);
        close(socket.alarm);
    }
    ax_link_report(&link, AX_METRIC_DROPPED_AT_LIMIT, "%s", error.message);
}
