/* Reads --update: arrays and switches that take effect together with the first chunk of a recording. */
#include "cli/run/file_updates.h"

#include <string.h>

#include "cli/common/pipeline_options.h"

/* The path of the recording that `text` starts with, before a colon; or NULL. */
static const char *find_recording(const ax_run *run, const char *text)
{
    for (const ax_feed *feed = run->feeds; feed < run->feeds + run->inputs.count; feed++) {
        for (size_t i = 0; i < feed->file_count; i++) {
            const char *path = feed->files[i].path;
            if (strncmp(text, path, strlen(path)) == 0 && text[strlen(path)] == ':')
                return path;
        }
    }
    return NULL;
}

/* Finds or adds the update of one stage for one recording. Returns NULL with an error. */
static axdsp_stage_update *find_update(ax_run *run, const char *path, const char *stage)
{
    ax_arena *arena = run->files.arena;
    size_t file = 0, index = 0;
    while (file < run->update_count && run->updates[file].path != path)
        file++;
    if (file == run->update_count && !(run->updates = ax_arena_grow(arena, run->updates, run->update_count++,
                                                                    sizeof *run->updates, run->error)))
        return NULL;
    ax_file_updates *updates = &run->updates[file];
    updates->path = path;
    while (index < updates->count && strcmp(updates->stages[index].stage, stage) != 0)
        index++;
    if (index == updates->count && !(updates->stages = ax_arena_grow(arena, updates->stages, updates->count++,
                                                                     sizeof *updates->stages, run->error)))
        return NULL;
    updates->stages[index].stage = stage;
    return &updates->stages[index];
}

/* `text` is SETTING=FILE, SETTING=true or SETTING=false. */
static ax_status load_setting(ax_run *run, const char *text, axdsp_named_value *entry)
{
    const char *path, *equals = strchr(text, '=');
    bool is_true = strcmp(equals, "=true") == 0;
    if (!is_true && strcmp(equals, "=false") != 0) {
        AX_TRY(ax_load_named_array(run->files.arena, text, entry, &path, run->error));
        return ax_files_protect(&run->files, path, run->error);
    }
    entry->name = ax_arena_substring(run->files.arena, text, (size_t)(equals - text), run->error);
    entry->value = (axdsp_value){AXDSP_VALUE_BOOL, .boolean = is_true};
    return entry->name ? AX_OK : run->error->code;
}

static ax_status load_update(ax_run *run, const char *text)
{
    ax_arena *arena = run->files.arena;
    const char *recording = find_recording(run, text);
    const char *rest = recording ? text + strlen(recording) + 1 : "", *dot = strchr(rest, '.'),
               *equals = strchr(rest, '=');
    if (!dot || !equals || dot > equals)
        return ax_usage_error(
            run->error,
            "--update takes RECORDING:STAGE.SETTING=FILE, with one of the run's recordings, not \"%s\"",
            text);
    const char *stage = ax_arena_substring(arena, rest, (size_t)(dot - rest), run->error);
    axdsp_stage_update *update = stage ? find_update(run, recording, stage) : NULL;
    axdsp_named_value *entries = update ? ax_arena_grow(arena, update->settings.entries,
                                                        update->settings.count, sizeof *entries, run->error)
                                        : NULL;
    if (!entries)
        return run->error->code;
    AX_TRY(
        ax_find_port(axdsp_session_describe(run->session)->stages, "stage", stage, &(size_t){0}, run->error));
    AX_TRY(load_setting(run, dot + 1, &entries[update->settings.count]));
    update->settings = (axdsp_map){update->settings.count + 1, entries};
    return AX_OK;
}

ax_status ax_run_load_updates(ax_run *run)
{
    const char *text;
    for (size_t i = 0; (text = ax_option_at(run->arguments, "update", i)); i++)
        AX_TRY(load_update(run, text));
    return AX_OK;
}
