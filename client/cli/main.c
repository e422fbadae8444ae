/* The axdsp program: finds the command, runs it, and turns its result into an exit status. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "formats/common/system.h"
#include "usage/arguments.h"
#include "usage/explanation.h"

/* meson.build has the list of commands, and defines AX_COMMANDS from it as COMMAND(run) COMMAND(check) ... */
#define COMMAND(name) extern const ax_command ax_##name##_command;
AX_COMMANDS
#undef COMMAND
#define COMMAND(name) &ax_##name##_command,
static const ax_command_set commands = {"axdsp", (const ax_command *const[]){AX_COMMANDS NULL}};

enum {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_BY_SIGNAL = 128, /* plus its number, as shells report it */
};

static ax_status print_version(void)
{
    printf("axdsp %s\n", AX_VERSION);
    return AX_OK;
}

static ax_status dispatch(char **words, ax_arena *arena, const ax_command **command, ax_error *error)
{
    if (!words[0])
        return ax_usage_error(error, "a command is needed, such as run or demo");
    if (strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0)
        return ax_help_command.run(&(ax_arguments){.set = &commands}, error);
    if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-V") == 0)
        return print_version();
    if (words[0][0] == '-')
        return ax_usage_error(error, "the command comes first, and then options such as %s", words[0]);
    if (!(*command = ax_find_command(&commands, words[0], error)))
        return error->code;
    ax_arguments arguments;
    AX_TRY(ax_parse_arguments(*command, words + 1, arena, &arguments, error));
    arguments.set = &commands;
    if (arguments.wants_version)
        return print_version();
    if (!arguments.wants_help)
        return (*command)->run(&arguments, error);
    ax_print_help(commands.name, *command);
    return AX_OK;
}

/* The next file or socket to be opened would take the number of a closed standard stream, and with it what is
 * printed. So each gets a stand-in that is open the wrong way, on which any use fails as on a closed one. */
static bool hold_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) != stream)
            return false;
    return true;
}

static int report_failure(const ax_command *command, const ax_error *error)
{
    if (strcmp(error->reason, "closed_pipe") == 0)
        return EXIT_BY_SIGNAL + SIGPIPE;
    ax_say("axdsp: %s", error->message);
    if (ax_interruption())
        return EXIT_BY_SIGNAL + ax_interruption();
    if (strcmp(error->reason, "usage") != 0)
        return EXIT_FAILED;
    ax_say("Try 'axdsp %s%s--help'.", command ? command->name : "", command ? " " : "");
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (!hold_closed_streams())
        return EXIT_FAILED;
    /* A closed pipe and a file that is too large become errors, so that unfinished files are cleared away. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    ax_arena arena = {0};
    const ax_command *command = NULL;
    ax_error error;
    ax_status status = dispatch(argv + (argc > 0), &arena, &command, &error);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == AX_OK)
        status = ax_system_error(&error, "standard output: cannot write");
    ax_arena_free(&arena);
    return status == AX_OK ? 0 : report_failure(command, &error);
}
