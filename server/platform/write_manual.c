/* Prints the manual page of axdsp-server. It runs at build time. */
#include <stdio.h>

#include "platform/flags.h"
#include "usage/explanation.h"

int main(void)
{
    ax_print_manual_page(NULL, &ax_server_command);
    return fflush(stdout) != 0;
}
