/* Asks the kernel to let a thread that has a cheap chunk interrupt a worker that has a slow one.
 *
 * Each call applies to the calling thread, and to those that it starts later. Both do nothing under a policy
 * other than the default, which someone has chosen on purpose, or if the kernel refuses. */
#ifndef AX_PLATFORM_PRIORITY_H
#define AX_PLATFORM_PRIORITY_H

void ax_priority_of_io(void);
void ax_priority_of_worker(void);

#endif
