/* The process_ metrics that Prometheus's own client libraries give. */
#ifndef AX_OBSERVE_PROCESS_H
#define AX_OBSERVE_PROCESS_H

#include "observe/page.h"

/* Leaves out those that the system does not report. */
void ax_process_write_metrics(ax_page *page);

#endif
