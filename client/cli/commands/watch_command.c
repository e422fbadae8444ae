/* The watch command: serves the scope for a named session until it is interrupted. */
#include "cli/common/connection_options.h"
#include "cli/common/console.h"
#include "cli/scope/scope.h"
#include "formats/common/system.h"

static const char *const default_address = "tcp://127.0.0.1:7420";

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    if (arguments->operand_count == 0 || !*arguments->operands[0])
        return ax_usage_error(error, "the name of a session is needed; axdsp sessions lists them");
    /* The page is to hear soon of a lost server. The scope itself goes on trying. */
    axdsp_client_options defaults = {
        .addresses = {1, &default_address}, .timeout = 5, .recovery_timeout = 0.5};
    unsigned port = (unsigned)ax_option_number(arguments, "port", 0);
    axdsp_client *client;
    ax_scope *scope;
    AX_TRY(ax_connect(arguments, defaults, &client, error));
    ax_catch_interruptions();
    ax_status status = ax_scope_start(client, arguments->operands[0], port, &scope, error);
    if (status == AX_OK)
        ax_say("Open that page in a browser. Ctrl-C ends this, and leaves the session alone.");
    while (status == AX_OK && !ax_interruption())
        ax_sleep_until(ax_now() + 0.1);
    ax_scope_stop(scope);
    axdsp_disconnect(client);
    return status;
}

static const ax_option options[] = {
    {"port", AX_OPTION_COUNT, "PORT", "The page's port on 127.0.0.1. By default, any that is free.", 0,
     65535},
    {0},
};

const ax_command ax_watch_command = {
    .name = "watch",
    .synopsis = "NAME [--server URL] [OPTION]...",
    .summary = "Show a running session in a browser",
    .description =
        "Prints the address of a page that draws the pipeline of the session called NAME, and the signal at "
        "any of its stages. The session need not exist yet, and is never held up. Whoever knows the address "
        "can see the signal from this machine. The default server is tcp://127.0.0.1:7420.",
    .max_operands = 1,
    .groups = {{"Options", options}, {"Connection", ax_connection_options}},
    .examples = {{"Watch the session rig-3", "axdsp watch rig-3 --server tcp://dsp.example.org:7420"}},
    .run = run,
};
