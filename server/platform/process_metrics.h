/* The process_ metrics that Prometheus's own client libraries give. */
#ifndef AX_PLATFORM_PROCESS_METRICS_H
#define AX_PLATFORM_PROCESS_METRICS_H

#include "platform/page.h"

/* Leaves out those that the system does not report. */
void ax_process_write_metrics(ax_page *page);

#endif
