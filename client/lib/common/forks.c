/* The library's only global state: a list of its descriptors, and the handlers that run around a fork. */
#include "common/forks.h"

#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t installation = PTHREAD_ONCE_INIT;
static bool is_watching;
static unsigned generation; /* changes only while the process has one thread */
static ax_descriptor *descriptors;

void ax_fork_lock(void)
{
    pthread_mutex_lock(&lock);
}

void ax_fork_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

unsigned ax_fork_generation(void)
{
    return generation;
}

void ax_descriptor_adopt(ax_descriptor *descriptor, int number)
{
    *descriptor = (ax_descriptor){number, descriptors, &descriptors};
    if (descriptors)
        descriptors->link = &descriptor->next;
    descriptors = descriptor;
}

static void close_locked(ax_descriptor *descriptor)
{
    close(descriptor->number);
    *descriptor->link = descriptor->next;
    if (descriptor->next)
        descriptor->next->link = descriptor->link;
    *descriptor = (ax_descriptor){.number = -1};
}

void ax_descriptor_close(ax_descriptor *descriptor)
{
    ax_fork_lock();
    if (descriptor->link)
        close_locked(descriptor);
    ax_fork_unlock();
}

static void enter_child(void)
{
    generation++;
    for (ax_descriptor *each = descriptors, *next; each; each = next) {
        next = each->next;
        close_locked(each);
    }
    ax_fork_unlock();
}

static void install_handlers(void)
{
    is_watching = pthread_atfork(ax_fork_lock, ax_fork_unlock, enter_child) == 0;
}

ax_status ax_fork_watch(ax_error *error)
{
    pthread_once(&installation, install_handlers);
    return is_watching ? AX_OK : ax_error_no_memory(error);
}
