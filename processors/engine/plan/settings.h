/* The settings of one stage, checked against its processor's table. */
#ifndef AX_ENGINE_PLAN_SETTINGS_H
#define AX_ENGINE_PLAN_SETTINGS_H

#include "engine/text/catalog.h"

/* Immutable, and shared by the plans and instances of one engine. */
typedef struct {
    size_t references;
    ax_arena arena; /* holds this struct too */
    int position;   /* in the catalog */
    const ax_processor *processor;
    ax_map values;      /* one for each row of the table, in its order */
    const void *fields; /* the processor's own struct of settings */
} ax_settings;

typedef struct {
    ax_catalog catalog;
    int position;
    ax_map given;
    ax_map arrays;
    const ax_settings *earlier; /* supplies what is not given, in place of the defaults; or NULL */
    size_t culprit;             /* set on failure: the given setting at fault, or given.count */
} ax_settings_request;

AX_MUST_CHECK ax_status ax_settings_new(ax_settings_request *request, ax_budget *budget,
                                        ax_settings **settings, ax_error *error);
ax_settings *ax_settings_retain(ax_settings *settings);
void ax_settings_release(ax_settings *settings);

/* The first setting that differs between two sets of one processor, or NULL. */
const ax_setting *ax_settings_difference(const ax_settings *a, const ax_settings *b, bool skip_live);

size_t ax_setting_count(const ax_processor *processor);
bool ax_setting_accepts_none(const ax_setting *setting);
bool ax_setting_has_range(const ax_setting *setting);

#endif
