/* The signal service: all that requests share, whichever connection they come by. */
#ifndef AX_SERVICE_SERVICE_H
#define AX_SERVICE_SERVICE_H

#include "platform/arenas.h"
#include "service/keyring.h"
#include "service/session_table.h"
#include "service/uploads.h"

/* Any thread may use its parts. */
typedef struct {
    const ax_config *config;
    ax_host host;
    uint64_t started;
    atomic_bool is_draining;
    ax_session_table *sessions;
    ax_directory directory;
    ax_workers *workers;
    ax_budget budget; /* of the whole server */
    ax_arenas arenas;
    ax_subjects subjects;
    ax_uploads uploads;
    ax_keyring keyring;
    uint64_t last_trim; /* the main thread's */
} ax_service;

/* Reads the keys and starts the workers. `config` outlives the service. */
AX_MUST_CHECK ax_status ax_service_new(const ax_config *config, ax_service **service, ax_error *error);

/* Reads the key files again. After a failure, the old keys stay in force. */
AX_MUST_CHECK ax_status ax_service_reload(ax_service *service, ax_error *error);

/* Ends idle sessions and returns spare memory. Call it several times a second. */
void ax_service_sweep(ax_service *service);

/* From now on, changes are refused as UNAVAILABLE. */
void ax_service_drain(ax_service *service);

/* False once it drains. */
bool ax_service_is_ready(const ax_service *service);

/* Every caller must have been freed. Accepts NULL. */
void ax_service_free(ax_service *service);

#endif
