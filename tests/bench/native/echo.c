/* The least that a round trip can cost: plain reads and writes of so many bytes over loopback TCP.
 *
 * usage: bench_echo BYTES SECONDS WINDOW PERIOD SPINS [CERTIFICATE KEY]
 * It forks its own server, and writes each round trip's seconds to standard output, as doubles. WINDOW
 * messages are in flight. With a PERIOD above 0 they are paced, and count from when they were due.
 * With a SPINS of 1, both ends poll without sleeping before they read. */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "timing.h"

enum {
    MOST_TRIPS = 10000000,
    MOST_WINDOW = 256,
    PAGE = 4096,
};

static const double WARM_UP_SECONDS = 0.2;

static bool spins;

typedef struct {
    int socket;
    SSL *tls;
    char *buffer;
    size_t size;
} end;

static void require(bool condition, const char *what)
{
    if (!condition)
        err(1, "%s", what);
}

/* Returns false at the end of the stream. */
static bool receive(const end *self)
{
    for (size_t at = 0; at < self->size;) {
        while (spins && poll(&(struct pollfd){self->socket, POLLIN}, 1, 0) == 0)
            continue;
        ssize_t got = self->tls ? SSL_read(self->tls, self->buffer + at, (int)(self->size - at))
                                : read(self->socket, self->buffer + at, self->size - at);
        if (got <= 0)
            return false;
        at += (size_t)got;
    }
    return true;
}

static void send_all(const end *self)
{
    ssize_t sent = self->tls ? SSL_write(self->tls, self->buffer, (int)self->size)
                             : write(self->socket, self->buffer, self->size);
    require(sent == (ssize_t)self->size, "write");
}

static end open_end(int socket, size_t size, char **identity, bool is_server)
{
    end self = {socket, NULL, aligned_alloc(PAGE, (size / PAGE + 1) * PAGE), size};
    require(socket >= 0 && self.buffer, "open");
    memset(self.buffer, 1, size);
    require(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0, "TCP_NODELAY");
    if (!identity)
        return self;
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    require(context && SSL_CTX_use_certificate_chain_file(context, identity[0]) == 1 &&
                SSL_CTX_use_PrivateKey_file(context, identity[1], SSL_FILETYPE_PEM) == 1,
            "certificate");
    self.tls = SSL_new(context);
    require(self.tls && SSL_set_fd(self.tls, socket) == 1, "TLS");
    require((is_server ? SSL_accept(self.tls) : SSL_connect(self.tls)) == 1, "handshake");
    return self;
}

/* Returns the client's end. */
static end start_server(size_t size, char **identity)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(listener, name, length) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, name, &length) == 0,
            "listen");
    int client = socket(AF_INET, SOCK_STREAM, 0);
    require(connect(client, name, length) == 0, "connect");
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        close(client);
        end server = open_end(accept(listener, NULL, NULL), size, identity, true);
        while (receive(&server))
            send_all(&server);
        _exit(0);
    }
    return open_end(client, size, identity, false);
}

static void sleep_until(double moment)
{
    struct timespec until = {(time_t)moment, (long)((moment - (double)(time_t)moment) * 1e9)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static size_t measure(const end *client, double seconds, size_t window, double period, double *trips)
{
    double began = bench_now(), started_at[MOST_WINDOW];
    size_t sent = 0, received = 0;
    for (;;) {
        double due = period > 0 ? began + (double)sent * period : bench_now();
        if (due < began + seconds && sent < MOST_TRIPS && sent - received < window) {
            if (period > 0)
                sleep_until(due);
            started_at[sent++ % MOST_WINDOW] = due;
            send_all(client);
        } else if (received < sent) {
            require(receive(client), "read");
            trips[received] = bench_now() - started_at[received % MOST_WINDOW];
            received++;
        } else {
            return received;
        }
    }
}

int main(int count, char **arguments)
{
    if (count != 6 && count != 8)
        errx(2, "usage: bench_echo BYTES SECONDS WINDOW PERIOD SPINS [CERTIFICATE KEY]");
    size_t size = strtoul(arguments[1], NULL, 10), window = strtoul(arguments[3], NULL, 10);
    double seconds = strtod(arguments[2], NULL), period = strtod(arguments[4], NULL);
    spins = strcmp(arguments[5], "1") == 0;
    if (window < 1 || window > MOST_WINDOW)
        errx(2, "the window must be from 1 to %d", MOST_WINDOW);
    alarm((unsigned)seconds + 60); /* both ends block for ever if the window outgrows the sockets' buffers */
    prctl(PR_SET_TIMERSLACK, 1UL);

    static double trips[MOST_TRIPS];
    end client = start_server(size, count == 8 ? arguments + 6 : NULL);
    measure(&client, WARM_UP_SECONDS, window, 0, trips);
    size_t made = measure(&client, seconds, window, period, trips);
    close(client.socket);
    wait(NULL);
    free(client.buffer);
    require(fwrite(trips, sizeof *trips, made, stdout) == made, "write");
    return 0;
}
