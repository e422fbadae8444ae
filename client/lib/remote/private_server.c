/* Finds the server's program, starts it and stops it. */
#include "remote/private_server.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "remote/deadline.h"

#define PROGRAM "axdsp-server"

enum {
    START_SECONDS = 60,
    STOP_SECONDS = 5,
    MAX_TMPDIR_BYTES = 72, /* the path of a Unix socket is short */
};

/* Whether there is a program at `relative` from the directory of the file `neighbour`. */
static bool is_near(const char *neighbour, const char *relative, char path[PATH_MAX])
{
    if (!realpath(neighbour, path))
        return false;
    char *name = strrchr(path, '/') + 1;
    size_t room = PATH_MAX - (size_t)(name - path);
    return (size_t)snprintf(name, room, "%s", relative) < room && access(path, X_OK) == 0;
}

/* A path, or the bare name to look up in PATH. The build tree is found from the library, since a directory
 * above the running program may be anybody's. */
static const char *find_program(char path[PATH_MAX])
{
    static const char in_this_library[] = "";
    const char *chosen = secure_getenv("AXDSP_SERVER_PROGRAM");
    if (chosen && *chosen)
        return chosen;
    if (is_near("/proc/self/exe", PROGRAM, path))
        return path;
    Dl_info library;
    if (dladdr(in_this_library, &library) && is_near(library.dli_fname, "../server/" PROGRAM, path))
        return path;
    return access(AX_BINDIR "/" PROGRAM, X_OK) == 0 ? AX_BINDIR "/" PROGRAM : PROGRAM;
}

/* Settings that were meant for a real server, such as where it listens, must not reach this one. */
static char **filter_environment(ax_arena *arena, ax_error *error)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **kept = ax_arena_zeroed(arena, count + 1, sizeof *kept, error);
    for (size_t i = 0, next = 0; kept && i < count; i++)
        if (strncmp(environ[i], "AXDSP_", strlen("AXDSP_")) != 0 ||
            strncmp(environ[i], "AXDSP_SIMD=", strlen("AXDSP_SIMD=")) == 0)
            kept[next++] = environ[i];
    return kept;
}

/* A descriptor of the caller's, such as a pipe whose end someone awaits, must not stay open in the server. */
static int close_the_rest(posix_spawn_file_actions_t *actions)
{
#if __GLIBC_PREREQ(2, 34)
    return posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
#else
    DIR *open_now = opendir("/proc/self/fd");
    int failure = open_now ? 0 : errno;
    for (const struct dirent *each; !failure && (each = readdir(open_now));) {
        int number = (int)strtol(each->d_name, NULL, 10);
        if (number > STDERR_FILENO)
            failure = posix_spawn_file_actions_addclose(actions, number);
    }
    if (open_now)
        closedir(open_now);
    return failure;
#endif
}

/* In a process group of its own, the server outlasts a Ctrl-C until its client has finished. Returns an
 * errno. */
static int spawn(pid_t *process, char **arguments, char **environment, int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure)
        failure = close_the_rest(&actions);
    if (!failure)
        failure = posix_spawnp(process, arguments[0], &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* The server's ends are registered too, or a child that another thread forks meanwhile would keep them open.
 */
static int open_pipe(ax_descriptor *reading, ax_descriptor *writing)
{
    int ends[2];
    ax_fork_lock();
    int failure = pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;
    if (!failure) {
        ax_descriptor_adopt(reading, ends[0]);
        ax_descriptor_adopt(writing, ends[1]);
    }
    ax_fork_unlock();
    return failure;
}

static int spawn_with_pipes(ax_private_server *server, char **arguments, char **environment)
{
    ax_descriptor input = {0}, output = {0};
    int failure = open_pipe(&input, &server->lifeline);
    if (!failure)
        failure = open_pipe(&server->output, &output);
    if (!failure)
        failure = spawn(&server->process, arguments, environment, input.number, output.number);
    if (failure)
        server->process = 0;
    ax_descriptor_close(&input);
    ax_descriptor_close(&output);
    return failure;
}

static ax_status await_listening(const ax_private_server *server, const char *program, ax_error *error)
{
    char text[256] = "";
    double deadline = ax_clock_seconds() + START_SECONDS;
    for (size_t size = 0; size < sizeof text - 1 && !strchr(text, '\n');) {
        if (!ax_wait_until(server->output.number, POLLIN, deadline))
            break;
        ssize_t count = read(server->output.number, text + size, sizeof text - 1 - size);
        if (count == 0 || (count < 0 && errno != EINTR))
            break;
        size += count > 0 ? (size_t)count : 0;
    }
    if (strncmp(text, "listening on ", strlen("listening on ")) == 0)
        return AX_OK;
    return ax_error_set(error, AX_UNAVAILABLE, "no_private_server",
                        "%s did not start listening; see its standard error", program);
}

static ax_status make_directory(ax_private_server *server, ax_error *error)
{
    const char *parent = secure_getenv("TMPDIR");
    if (!parent || parent[0] != '/' || strlen(parent) > MAX_TMPDIR_BYTES || access(parent, W_OK) != 0)
        parent = "/tmp";
    snprintf(server->directory, sizeof server->directory, "%s/axdsp-XXXXXX", parent);
    if (!mkdtemp(server->directory))
        return ax_error_set(error, AX_UNAVAILABLE, "no_private_server", "cannot make a directory in %s: %s",
                            parent, strerror(errno));
    snprintf(server->url, sizeof server->url, "ipc://%s/socket", server->directory);
    return AX_OK;
}

/* Such as --max-stages=512. The server judges the name and the range. NULL on failure. */
static char *flag_of_limit(const ax_named_value *limit, ax_arena *arena, ax_error *error)
{
    double number;
    if (!ax_value_number(&limit->value, &number) || !isfinite(number)) {
        ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option", "the limit %s is %s, but must be a number",
                     limit->name, ax_value_summarise(&limit->value).text);
        return NULL;
    }
    /* A fraction goes in millionths, since the program's locale may write its point as a comma. */
    bool is_whole = number == floor(number);
    char *flag = ax_arena_format(arena, error, "--%s=%.0f%s", limit->name, is_whole ? number : number * 1e6,
                                 is_whole ? "" : "e-6");
    for (char *underscore; flag && (underscore = strchr(flag, '_'));)
        *underscore = '-';
    return flag;
}

ax_status ax_private_server_start(ax_private_server *server, ax_names more_arguments, ax_map limits,
                                  ax_arena *arena, ax_error *error)
{
    char path[PATH_MAX];
    const char *usual[] = {find_program(path), "--listen",    server->url,
                           "--exit-on-eof",    "--log-level", "warning"};
    char **arguments = ax_arena_zeroed(arena, AX_COUNT(usual) + more_arguments.count + limits.count + 1,
                                       sizeof *arguments, error);
    char **environment = arguments ? filter_environment(arena, error) : NULL;
    if (!environment)
        return error->code;
    char **next = mempcpy(arguments, usual, sizeof usual);
    for (size_t i = 0; i < more_arguments.count; i++)
        *next++ = (char *)more_arguments.items[i];
    for (size_t i = 0; i < limits.count; i++)
        if (!(*next++ = flag_of_limit(&limits.entries[i], arena, error)))
            return error->code;

    server->generation = ax_fork_generation();
    AX_TRY(make_directory(server, error));
    int failure = spawn_with_pipes(server, arguments, environment);
    ax_status status =
        failure
            ? ax_error_set(
                  error, AX_UNAVAILABLE, "no_private_server",
                  "cannot start %s: %s; name the program in AXDSP_SERVER_PROGRAM, or give a server's address",
                  usual[0], strerror(failure))
            : await_listening(server, usual[0], error);
    if (status != AX_OK)
        ax_private_server_stop(server);
    return status;
}

void ax_private_server_stop(ax_private_server *server)
{
    if (server->generation != ax_fork_generation())
        return;
    ax_descriptor_close(&server->lifeline);
    if (server->process) {
        /* With no event asked for, poll reports only that the pipe's other end has closed. */
        if (!ax_wait_until(server->output.number, 0, ax_clock_seconds() + STOP_SECONDS) &&
            waitpid(server->process, NULL, WNOHANG) == 0)
            kill(server->process, SIGKILL);
        while (waitpid(server->process, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    ax_descriptor_close(&server->output);
    if (*server->url) {
        unlink(server->url + strlen("ipc://"));
        rmdir(server->directory);
    }
    *server = (ax_private_server){0};
}
