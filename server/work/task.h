/* A piece of work that waits in a serial queue. */
#ifndef AX_SERVER_WORK_TASK_H
#define AX_SERVER_WORK_TASK_H

typedef struct ax_task ax_task;
struct ax_task {
    void (*run)(ax_task *task);    /* while no other task of its queue runs */
    void (*finish)(ax_task *task); /* once the queue has moved on; it may free the queue and the task */
    ax_task *next;
};

#endif
