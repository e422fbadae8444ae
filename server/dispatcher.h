/* The parts of the dispatcher, for the code behind dispatch.h. */
#ifndef AX_SERVER_DISPATCHER_H
#define AX_SERVER_DISPATCHER_H

#include "access/keyring.h"
#include "dispatch.h"
#include "session/table.h"
#include "session/uploads.h"
#include "work/arenas.h"

struct ax_dispatcher {
    const ax_config *config;
    ax_host host;
    atomic_bool is_draining;
    ax_session_table *sessions;
    ax_workers *workers;
    ax_budget budget;
    ax_arenas arenas;
    ax_subjects subjects;
    ax_uploads uploads;
    ax_keyring keyring;
    uint64_t last_trim; /* the main thread's */
};

#endif
