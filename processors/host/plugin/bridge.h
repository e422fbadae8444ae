/* What the two sides of the bridge share: the callbacks by which the engine reaches a plug-in, and the table
 * by which a plug-in reaches the engine. */
#ifndef AX_HOST_PLUGIN_BRIDGE_H
#define AX_HOST_PLUGIN_BRIDGE_H

#include "api/axdsp_stage.h"
#include "api/processor.h"

typedef struct {
    const char *path;
    void *library;
    const axdsp_plugin *entry;
    bool has_started; /* its `load` has been called */
    void *context;
    char version[128];
} ax_plugin;

/* The processor that stands for one stage of a plug-in. */
typedef struct {
    ax_processor processor; /* first, so that a catalog's pointer leads back here */
    ax_plugin *plugin;
    const axdsp_stage_type *type;
} ax_plugin_stage;

typedef union {
    bool boolean;
    int64_t integer;
    double number;
    int choice;
    const char *text;
    ax_numbers numbers;
    ax_names names;
    ax_value value;
} ax_plugin_field;

/* The struct of settings of such a processor. */
typedef struct {
    const ax_plugin_stage *stage;
    ax_names channels; /* these two only with AXDSP_STAGE_BINDS_CHANNELS */
    int on_missing;
    ax_plugin_field fields[]; /* one for each of the plug-in's own rows */
} ax_plugin_settings;

/* The operator's options, as NAME=VALUE. */
typedef struct {
    ax_names given;
    bool *were_read;
} ax_plugin_options;

/* Each is a bit, so that a function can say in which it may be called. */
typedef enum {
    AX_IN_LOAD = 1,
    AX_IN_CHECK = 2, /* or in `fingerprint` */
    AX_IN_CONFIGURE = 4,
    AX_IN_RUN = 8, /* or in `finish` */
} ax_plugin_phase;

struct axdsp_stage_call {
    ax_plugin_phase phase;
    ax_plugin *plugin;
    ax_error *error; /* its code is AX_OK until the first failure */

    const ax_plugin_options *options;   /* in `load` */
    const ax_plugin_settings *settings; /* in any other */
    ax_stage *stage;                    /* in the rest */
    const ax_layout *in;                /* in `configure` */
    ax_layout *out;
    const ax_chunk *chunk; /* in `run` and `finish` */
    bool has_notified;
};

extern const axdsp_stage_api ax_plugin_api;

#define AX_REFUSE_PLUGIN(...) ax_error_set(error, AX_INVALID_ARGUMENT, "bad_plugin", __VA_ARGS__)

/* Fills in the callbacks of a stage's processor, and the size of its instance. */
void ax_plugin_connect_callbacks(ax_plugin_stage *stage);

/* Checks what a plug-in declares of a stage, and makes the processor for it, in the arena. */
AX_MUST_CHECK ax_status ax_plugin_describe_stage(ax_plugin *plugin, const axdsp_stage_type *type,
                                                 ax_arena *arena, ax_plugin_stage *stage, ax_error *error);

/* Whether it is one to 64 letters, digits and _, not starting with a digit. Accepts NULL. */
bool ax_plugin_name_is_valid(const char *name);

#endif
