/* Turns pipeline text into a list of stages. docs/pipelines.md gives the grammar. */
#ifndef AX_ENGINE_TEXT_PARSE_H
#define AX_ENGINE_TEXT_PARSE_H

#include "engine/text/catalog.h"

/* Where in the text a stage and each of its settings start. */
typedef struct {
    const char *stage;
    const char *const *settings;
} ax_places;

/* Fills the stages, inputs and outputs of `pipeline` from its text, with places for each stage.
 * `variables` is NULL except for a composite's text. Everything lives in the arena. */
AX_MUST_CHECK ax_status ax_parse(ax_pipeline *pipeline, ax_catalog catalog, const ax_map *variables,
                                 const ax_places **places, ax_arena *arena, ax_error *error);

#endif
