/* The options that give a pipeline, its arrays and its session, and the names of its ports. */
#include "cli/common/pipeline_options.h"

#include <string.h>

#include "base/text.h"
#include "formats/read/label_list.h"
#include "formats/read/lines.h"
#include "formats/read/recording.h"

enum {
    LARGEST_TEXT = 16 << 20
};

const ax_option ax_pipeline_options[] = {
    {"pipeline", AX_OPTION_TEXT, "TEXT", "The pipeline, such as 'abs | downsample(factor=4)'.",
     .letter = 'p'},
    {"file", AX_OPTION_FILE, "FILE", "Read the pipeline from a file.", .letter = 'f'},
    {"array", AX_OPTION_FILE, "NAME=FILE",
     "An array for the settings that say NAME, from .npy or text: numbers, or else labels.", .repeats = true},
    {0},
};

const ax_option ax_policy_options[] = {
    {"on-layout-change", AX_OPTION_CHOICE, "reset|remap|reject",
     "What a change of channels or rate does: start afresh, move each channel's state with its label, or end "
     "the run."},
    {"gap-tolerance", AX_OPTION_NUMBER, "SECONDS",
     "A larger jump in time is a gap. Without this, jumps are only reported.", 0, 1e12},
    {"on-gap", AX_OPTION_CHOICE, "reset|reject", "What a gap does."},
    {"rate-tolerance", AX_OPTION_NUMBER, "SHARE", "A relative change of rate up to this is ignored.", 0, 1},
    {"non-finite", AX_OPTION_CHOICE, "pass|hold|reject",
     "What NaN and infinity do: stay in their channel, give way to its last finite value, or end the run."},
    {0},
};

ax_status ax_split_named(ax_arena *arena, const char *text, const char **name, const char **path,
                         ax_error *error)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    bool is_named = length > 0 && text[length] == '=';
    *path = is_named ? text + length + 1 : text;
    *name = is_named ? ax_arena_substring(arena, text, length, error) : NULL;
    if (!**path)
        return ax_usage_error(error, "\"%s\" lacks the name of a file", text);
    return is_named && !*name ? error->code : AX_OK;
}

ax_status ax_copy_names(ax_arena *arena, axdsp_names from, axdsp_names *to, ax_error *error)
{
    const char **items = ax_arena_zeroed(arena, from.count, sizeof *items, error);
    if (!items)
        return error->code;
    for (size_t i = 0; i < from.count; i++)
        if (!(items[i] = ax_arena_text(arena, from.items[i], error)))
            return error->code;
    *to = (axdsp_names){from.count, items};
    return AX_OK;
}

ax_status ax_find_port(axdsp_names ports, const char *kind, const char *name, size_t *index, ax_error *error)
{
    char all[200] = "";
    for (*index = 0; *index < ports.count; ++*index) {
        if (strcmp(ports.items[*index], name) == 0)
            return AX_OK;
        ax_text_append(all, sizeof all, "%s%s", *all ? ", " : "", ports.items[*index]);
    }
    return ax_usage_error(error, "the pipeline has no %s \"%s\"; it has %s", kind, name, all);
}

ax_status ax_load_named_array(ax_arena *arena, const char *text, axdsp_named_value *entry, const char **path,
                              ax_error *error)
{
    ax_tensor array;
    AX_TRY(ax_split_named(arena, text, &entry->name, path, error));
    if (!entry->name)
        return ax_usage_error(error, "--array takes NAME=FILE, not \"%s\"", text);
    AX_TRY(ax_read_labels(*path, arena, &entry->value, error));
    if (entry->value.kind != AXDSP_VALUE_NONE)
        return AX_OK;
    AX_TRY(ax_read_array(*path, arena, &array, error));
    axdsp_tensor tensor = {.dtype = (axdsp_dtype)array.dtype, .rank = array.rank, .data = array.data};
    memcpy(tensor.shape, array.shape, sizeof tensor.shape);
    entry->value.kind = AXDSP_VALUE_TENSOR;
    entry->value.tensor = ax_arena_copy(arena, &tensor, 1, sizeof tensor, error);
    return entry->value.tensor ? AX_OK : error->code;
}

/* Through the line reader, so that an editor's byte-order mark, UTF-16 or line ends do no harm. */
static ax_status read_text(ax_lines *lines, ax_arena *arena, const char **text, ax_error *error)
{
    char *all = NULL;
    for (size_t size = 0;;) {
        ax_line line;
        AX_TRY(ax_lines_next(lines, &line, error));
        if (size + line.length > LARGEST_TEXT)
            return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "bad_file", "is too large to be a pipeline");
        for (size_t i = 0; i <= line.length; i++, size++) {
            if (!(all = ax_arena_grow(arena, all, size, 1, error)))
                return error->code;
            all[size] = !line.text ? '\0' : i < line.length ? line.text[i] : '\n';
        }
        *text = all;
        if (!line.text)
            return AX_OK;
    }
}

static ax_status read_pipeline_file(const char *path, ax_arena *arena, const char **text, ax_error *error)
{
    ax_source source = {0};
    ax_lines lines = {.source = &source};
    ax_status status = ax_source_open(&source, path, error);
    if (status == AX_OK)
        status = read_text(&lines, arena, text, error);
    ax_lines_free(&lines);
    ax_source_close(&source);
    return status == AX_OK ? AX_OK : ax_error_prefix(error, "%s: ", path);
}

ax_status ax_load_pipeline(const ax_arguments *arguments, axdsp_pipeline *pipeline, ax_error *error)
{
    const char *path = ax_option_text(arguments, "file"), *text;
    *pipeline = (axdsp_pipeline){AXDSP_INIT(axdsp_pipeline), .text = ax_option_text(arguments, "pipeline")};
    if (path && pipeline->text)
        return ax_usage_error(error, "give the pipeline with -p or with -f, not both");
    if (path)
        AX_TRY(read_pipeline_file(path, arguments->arena, &pipeline->text, error));
    axdsp_named_value *arrays = NULL;
    for (size_t i = 0; (text = ax_option_at(arguments, "array", i)); i++) {
        if (!(arrays = ax_arena_grow(arguments->arena, arrays, i, sizeof *arrays, error)))
            return error->code;
        AX_TRY(ax_load_named_array(arguments->arena, text, &arrays[i], &path, error));
        pipeline->arrays = (axdsp_map){i + 1, arrays};
    }
    return AX_OK;
}

ax_status ax_protect_option_files(const ax_arguments *arguments, ax_file_set *files, ax_error *error)
{
    static const char *const plain[] = {"file", "token-file", "tls-ca", "tls-cert", "tls-key"};
    const char *text, *name, *path;
    for (size_t i = 0; i < AX_COUNT(plain); i++)
        AX_TRY(ax_files_protect(files, ax_option_text(arguments, plain[i]), error));
    for (size_t i = 0; (text = ax_option_at(arguments, "array", i)); i++) {
        AX_TRY(ax_split_named(arguments->arena, text, &name, &path, error));
        AX_TRY(ax_files_protect(files, path, error));
    }
    return AX_OK;
}

axdsp_session_options ax_session_options_of(const ax_arguments *arguments)
{
    /* To say what a gap does is to ask for gaps, and then any jump is one. */
    return (axdsp_session_options){
        AXDSP_INIT(axdsp_session_options),
        .reject_layout_change = ax_option_is(arguments, "on-layout-change", "reject"),
        .remap_layout_change = ax_option_is(arguments, "on-layout-change", "remap"),
        .reject_gap = ax_option_is(arguments, "on-gap", "reject"),
        .has_gap_tolerance =
            ax_option_text(arguments, "gap-tolerance") || ax_option_text(arguments, "on-gap"),
        .gap_tolerance = ax_option_number(arguments, "gap-tolerance", 0),
        .rate_tolerance = ax_option_number(arguments, "rate-tolerance", 0),
        .non_finite = ax_option_is(arguments, "non-finite", "hold")     ? AXDSP_NON_FINITE_HOLD
                      : ax_option_is(arguments, "non-finite", "reject") ? AXDSP_NON_FINITE_REJECT
                                                                        : AXDSP_NON_FINITE_PASS,
    };
}
