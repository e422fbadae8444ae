/* The axdsp program: finds the command, runs it, and turns its result into an exit status. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "console.h"
#include "formats/common/system.h"
#include "usage/command.h"

extern const ax_command ax_run_command, ax_check_command, ax_processors_command, ax_demo_command,
    ax_bench_command, ax_health_command, ax_keygen_command, ax_token_command, ax_completion_command,
    ax_help_command;

/* meson.build lists them too, for their manual pages. */
const ax_command *const ax_commands[] = {
    &ax_run_command,
    &ax_check_command,
    &ax_processors_command,
    &ax_demo_command,
    &ax_bench_command,
    &ax_health_command,
    &ax_keygen_command,
    &ax_token_command,
    &ax_completion_command,
    &ax_help_command,
    NULL,
};

enum {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_BY_SIGNAL = 128, /* plus its number, as shells report it */
};

static ax_status dispatch(char **words, ax_arena *arena, const ax_command **command, ax_error *error)
{
    if (!words[0])
        return ax_usage_error(error, "a command is needed, such as run or demo");
    if (strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0) {
        ax_print_help(NULL);
        return AX_OK;
    }
    if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-V") == 0) {
        printf("axdsp %s\n", AX_VERSION);
        return AX_OK;
    }
    if (words[0][0] == '-')
        return ax_usage_error(error, "the command comes first, and then options such as %s", words[0]);
    if (!(*command = ax_find_command(words[0], error)))
        return error->code;
    ax_arguments arguments;
    AX_TRY(ax_parse_arguments(*command, words + 1, arena, &arguments, error));
    if (!arguments.wants_help)
        return (*command)->run(&arguments, error);
    ax_print_help(*command);
    return AX_OK;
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
