/* Streams the scenario as a test directs. Arguments are NAME=VALUE. Each line of standard input is a command:
 *   open | close | run COUNT | send COUNT | collect | token TEXT | ping | id | fork
 * It prints a line for each reply, event and error, and "done" after each command. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "digest.h"
#include "scenario.h"

enum {
    MAX_ADDRESSES = 4
};

static char **arguments;
static axdsp_client *client;
static axdsp_session *session;
static axdsp_error error;
static scenario stream;
static size_t received;

static const char *after(const char *text, const char *word, char separator)
{
    return strncmp(text, word, strlen(word)) == 0 && text[strlen(word)] == separator ? text + strlen(word) + 1
                                                                                     : NULL;
}

static const char *text_argument(const char *name)
{
    for (char **each = arguments; *each; each++)
        if (after(*each, name, '='))
            return after(*each, name, '=');
    return NULL;
}

static double number_argument(const char *name, double fallback)
{
    const char *text = text_argument(name);
    return text ? strtod(text, NULL) : fallback;
}

static void print_event(void *context, const axdsp_event *event)
{
    (void)context;
    printf("event %s %s %zu %s %g\n", event->kind == AXDSP_EVENT_RESUMED ? "resumed" : "restored",
           event->address, event->replayed, event->cause->reason, event->pause);
}

static axdsp_status connect_as_told(void)
{
    const char *addresses[MAX_ADDRESSES];
    size_t count = 0;
    for (char **each = arguments; *each && count < MAX_ADDRESSES; each++)
        if (after(*each, "address", '='))
            addresses[count++] = after(*each, "address", '=');
    axdsp_client_options options = {
        AXDSP_INIT(axdsp_client_options),
        .addresses = {count, addresses},
        .timeout = number_argument("timeout", 0),
        .token = text_argument("token"),
        .tls_ca_file = text_argument("ca"),
        .tls_server_name = text_argument("server_name"),
        .tls_cert_file = text_argument("cert"),
        .tls_key_file = text_argument("key"),
        .recovery = (axdsp_recovery)number_argument("recovery", AXDSP_RECOVER_DEFAULT),
        .recovery_timeout = number_argument("recovery_timeout", 60),
        .replay_bytes = (size_t)number_argument("replay_bytes", 0),
        .max_reply_bytes = (size_t)number_argument("max_reply_bytes", 0),
        .spin = number_argument("spin", 0),
        .on_event = print_event,
    };
    return axdsp_connect(NULL, &options, &client, &error);
}

static axdsp_status receive_until(size_t pending)
{
    axdsp_status status = AXDSP_OK;
    while (status == AXDSP_OK && axdsp_pending(session) > pending) {
        const axdsp_reply *reply;
        if ((status = axdsp_receive(session, &reply, &error)) != AXDSP_OK)
            break;
        printf("reply %" PRIu64 " %016" PRIx64 "\n", reply->sequence, digest_reply(reply));
        received++;
    }
    return status;
}

/* A refused step is sent again by the next command. */
static axdsp_status send_steps(const char *count)
{
    size_t window = axdsp_session_describe(session)->options->window;
    axdsp_status status = AXDSP_OK;
    for (long left = strtol(count, NULL, 10); left > 0 && status == AXDSP_OK; left--)
        if ((status = receive_until(window - 1)) == AXDSP_OK)
            status = scenario_send(&stream, session, received + axdsp_pending(session), &error);
    return status;
}

/* Leaves a child that does nothing, and ends when the test closes this program's input. */
static void leave_idle_child(void)
{
    if (fork() != 0)
        return;
    poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, 60000);
    _exit(0);
}

static axdsp_status obey(const char *command)
{
    if (strcmp(command, "open") == 0) {
        axdsp_session_options options = {AXDSP_INIT(axdsp_session_options),
                                         .window = (uint64_t)number_argument("window", 0),
                                         .idle_timeout = number_argument("idle_timeout", 0)};
        received = 0;
        return axdsp_open(client, &scenario_pipeline, &options, &session, &error);
    }
    if (strcmp(command, "close") == 0) {
        axdsp_session *closing = session;
        session = NULL;
        return axdsp_close(closing, &error);
    }
    if (after(command, "token", ' '))
        return axdsp_set_token(client, after(command, "token", ' '), &error);
    if (strcmp(command, "ping") == 0)
        return axdsp_keep_alive(session, &error);
    if (strcmp(command, "id") == 0) {
        printf("id %s\n", axdsp_session_describe(session)->id);
        return AXDSP_OK;
    }
    if (strcmp(command, "fork") == 0) {
        leave_idle_child();
        return AXDSP_OK;
    }
    if (after(command, "send", ' '))
        return send_steps(after(command, "send", ' '));
    axdsp_status status = after(command, "run", ' ') ? send_steps(after(command, "run", ' ')) : AXDSP_OK;
    return status == AXDSP_OK ? receive_until(0) : status;
}

static void report(axdsp_status status)
{
    if (status != AXDSP_OK)
        printf("error %s %s %zu %s\n", axdsp_status_name(status), error.reason, axdsp_pending(session),
               error.message);
    puts("done");
    fflush(stdout);
}

int main(int count, char **given)
{
    (void)count;
    arguments = given;
    stream = (scenario){(size_t)number_argument("channels", 4), (size_t)number_argument("rows", 5),
                        (size_t)number_argument("period", 20)};
    report(connect_as_told());
    for (char line[1024]; client && fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        report(obey(line));
    }
    axdsp_detach(session);
    axdsp_disconnect(client);
    return 0;
}
