/* Decides which files feed which inputs of a pipeline. */
#include "cli/run/input_wiring.h"

#include <string.h>

#include "cli/common/input_options.h"
#include "cli/common/pipeline_options.h"

const ax_option ax_wiring_options[] = {
    {"input", AX_OPTION_FILE, "NAME=FILE", "A recording for one of several inputs.", .repeats = true},
    {"events", AX_OPTION_SWITCH, NULL,
     "Feed the recording's own events, with their labels, to the last input that has no file."},
    {"only-events", AX_OPTION_NAME, "LIST", "The same, but only these: labels, or patterns such as 'T[12]'."},
    {"triggers", AX_OPTION_FILE, "[NAME=]FILE", "A table of trigger times for an input, by default the last.",
     .repeats = true},
    {"targets", AX_OPTION_NAME, "LIST",
     "The channels for the last input, which a learner is to predict: of that input's own file, or else "
     "taken out of the recording."},
    {0},
};

static ax_status add_file(ax_arena *arena, ax_feed *feed, const char *path, ax_error *error)
{
    ax_feed_file *files = ax_arena_grow(arena, feed->files, feed->file_count, sizeof *files, error);
    if (!files)
        return error->code;
    feed->files = files;
    files[feed->file_count++].path = path;
    return AX_OK;
}

ax_feed *ax_first_unfed(ax_feed *feeds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (feeds[i].file_count == 0 && !feeds[i].of_triggers)
            return &feeds[i];
    return NULL;
}

static ax_status assign_recordings(const ax_arguments *arguments, axdsp_names inputs, ax_feed *feeds,
                                   ax_error *error)
{
    const char *text, *name, *path;
    for (size_t i = 0, index; (text = ax_option_at(arguments, "input", i)); i++) {
        AX_TRY(ax_split_named(arguments->arena, text, &name, &path, error));
        if (!name)
            return ax_usage_error(error, "--input takes NAME=FILE, not \"%s\"", text);
        AX_TRY(ax_find_port(inputs, "input", name, &index, error));
        if (feeds[index].of_triggers)
            return ax_usage_error(error, "the input %s is given both triggers and a recording", name);
        AX_TRY(add_file(arguments->arena, &feeds[index], path, error));
    }
    ax_feed *rest = ax_first_unfed(feeds, inputs.count);
    for (size_t i = 0; i < arguments->operand_count; i++) {
        if (!rest)
            return ax_usage_error(error, "the pipeline has no input left for %s", arguments->operands[i]);
        AX_TRY(add_file(arguments->arena, rest, arguments->operands[i], error));
    }
    return AX_OK;
}

/* Triggers with no name go to the last input, where a sampler takes them. */
static ax_status assign_triggers(const ax_arguments *arguments, axdsp_names inputs, ax_feed *feeds,
                                 ax_file_set *files, ax_error *error)
{
    const char *text, *name, *path;
    for (size_t i = 0; (text = ax_option_at(arguments, "triggers", i)); i++) {
        size_t index = inputs.count - 1;
        AX_TRY(ax_split_named(arguments->arena, text, &name, &path, error));
        if (name)
            AX_TRY(ax_find_port(inputs, "input", name, &index, error));
        if (feeds[index].of_triggers || inputs.count == 1)
            return ax_usage_error(error,
                                  "the triggers of %s need an input of their own, as in the pipeline "
                                  "'inputs signal, cues' and then '(signal, cues) | sampler(...)'",
                                  path);
        feeds[index].of_triggers = true;
        AX_TRY(ax_read_trigger_table(path, arguments->arena, &feeds[index].table, error));
        AX_TRY(ax_files_protect(files, path, error));
    }
    return AX_OK;
}

/* Without a file of its own, the last input reads the first one's recordings a second time. */
static ax_status assign_targets(const ax_arguments *arguments, ax_feed *feeds, size_t count, ax_error *error)
{
    const char *targets = ax_option_text(arguments, "targets");
    ax_feed *last = &feeds[count - 1];
    if (!targets)
        return AX_OK;
    if (count == 1 || last->of_triggers)
        return ax_usage_error(error, "--targets needs an input of its own, as in the pipeline 'inputs "
                                     "features, intent; (features, intent) | ridge'");
    if (feeds->options.labels)
        return ax_usage_error(
            error, "--targets chooses by the file's own labels or positions, so it cannot go with --labels");
    last->options.select = targets;
    if (last->file_count > 0)
        return AX_OK;
    feeds->options.exclude = targets;
    for (size_t i = 0; i < feeds->file_count; i++)
        AX_TRY(add_file(arguments->arena, last, feeds->files[i].path, error));
    return AX_OK;
}

static ax_status assign_events(const ax_arguments *arguments, ax_feed *feeds, size_t count,
                               bool wants_markers, ax_error *error)
{
    bool is_asked = ax_option_text(arguments, "events") || ax_option_text(arguments, "only-events");
    ax_feed *source = NULL, *unfed = NULL;
    for (ax_feed *feed = feeds; feed < feeds + count; feed++) {
        source = !source && feed->file_count > 0 ? feed : source;
        unfed = feed->file_count == 0 && !feed->of_triggers ? feed : unfed;
    }
    if (is_asked && !unfed && !wants_markers)
        return ax_usage_error(error, "the events need an input of their own, as in the pipeline 'inputs eeg, "
                                     "events; (eeg, events) | epochs(start=-0.2, end=0.8)'");
    if (is_asked && unfed)
        unfed->of_triggers = unfed->of_events = true;
    if (source)
        source->options.events = is_asked || wants_markers;
    return AX_OK;
}

static ax_status inspect_files(ax_feed *feed, ax_file_set *files, size_t *from_standard_input,
                               ax_error *error)
{
    for (size_t i = 0; i < feed->file_count; i++) {
        ax_feed_file *file = &feed->files[i];
        if (strcmp(file->path, "-") == 0 && ++*from_standard_input > 1)
            return ax_usage_error(error, "standard input can be read only once");
        AX_TRY(ax_feed_inspect(feed, file, files->arena, error));
        if (feed->options.exclude && !file->is_regular)
            return ax_usage_error(error, "--targets reads the recording twice, but %s can be read only once",
                                  file->name);
        AX_TRY(ax_files_protect(files, file->path, error));
        for (size_t j = 0; j < AX_MAX_COMPANIONS; j++)
            AX_TRY(ax_files_protect(files, file->reader->companions[j], error));
        if (file->is_regular && i > 0) {
            ax_recording_close(file->reader);
            file->reader = NULL;
        }
    }
    return AX_OK;
}

ax_status ax_feeds_open(const ax_arguments *arguments, axdsp_names inputs, bool wants_markers,
                        ax_file_set *files, ax_feed **opened, ax_error *error)
{
    ax_feed *feeds = *opened = ax_arena_zeroed(arguments->arena, inputs.count, sizeof *feeds, error);
    if (!feeds)
        return error->code;
    for (size_t i = 0; i < inputs.count; i++)
        feeds[i] = (ax_feed){.name = inputs.items[i], .options = ax_read_options_of(arguments)};
    AX_TRY(assign_triggers(arguments, inputs, feeds, files, error));
    AX_TRY(assign_recordings(arguments, inputs, feeds, error));
    AX_TRY(assign_targets(arguments, feeds, inputs.count, error));
    AX_TRY(assign_events(arguments, feeds, inputs.count, wants_markers, error));
    size_t from_standard_input = 0;
    for (size_t i = 0; i < inputs.count; i++)
        AX_TRY(inspect_files(&feeds[i], files, &from_standard_input, error));
    return AX_OK;
}
