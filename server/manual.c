/* Prints the manual page of axdsp-server from its table of flags. It runs at build time. */
#include <stdio.h>

#include "base/roff.h"
#include "flags.h"

int main(void)
{
    ax_roff(".TH", "AXDSP-SERVER 1 \"\" \"axdsp %s\" \"axdsp manual\"", AX_VERSION);
    ax_roff(".SH NAME\n", "axdsp-server - run signal-processing pipelines for nng and gRPC clients");
    ax_roff(".SH SYNOPSIS\n", "axdsp-server [FLAG]...");
    ax_roff(".SH DESCRIPTION\n",
            "Serves both protocols on one port, and prints \"listening on URL\" for each "
            "address once it is ready.");
    for (const ax_flag_group *group = ax_flag_groups; group->flags; group++) {
        ax_roff(group == ax_flag_groups ? ".SH FLAGS\n.SS" : ".SS", "%s", group->title);
        for (const ax_flag *flag = group->flags; flag->name; flag++) {
            ax_roff(".TP\n.B", "--%s %s", flag->name, flag->argument ? flag->argument : "");
            ax_roff("", "%s%s", flag->help, flag->kind == AX_FLAG_LIST ? " May be repeated." : "");
            if (flag->preset)
                ax_roff("", "The default is %s.", flag->preset);
        }
    }
    ax_roff(".SH ENVIRONMENT\n", "Every flag is also a variable: --max-sessions is AXDSP_MAX_SESSIONS. The "
                                 "variable of a flag that may be repeated is a list with commas.");
    ax_roff(".SH SIGNALS\n",
            "SIGTERM drains the server, and a second one stops it at once. SIGHUP reloads keys.");
    ax_roff(".SH SEE ALSO\n", "axdsp(1)");
    return fflush(stdout) != 0;
}
