/* All the files of one run. */
#include "formats/write/files.h"

#include <string.h>

#include "formats/common/system.h"

ax_status ax_files_protect(ax_file_set *files, const char *path, ax_error *error)
{
    if (!path)
        return AX_OK;
    files->inputs = ax_arena_grow(files->arena, files->inputs, files->input_count, sizeof path, error);
    path = ax_arena_text(files->arena, strcmp(path, "-") == 0 ? "/dev/stdin" : path, error);
    if (!files->inputs || !path)
        return error->code;
    files->inputs[files->input_count++] = path;
    return AX_OK;
}

static const char *real_path(const char *path)
{
    return strcmp(path, "-") == 0 ? "/dev/stdout" : path;
}

static ax_status check_free(const ax_file_set *files, const char *path, ax_error *error)
{
    for (size_t i = 0; i < files->input_count; i++)
        if (ax_same_file(real_path(path), files->inputs[i]))
            return ax_error_set(error, AX_INVALID_ARGUMENT, "usage",
                                "%s is an input, and will not be overwritten; choose another name", path);
    for (size_t i = 0; i < files->output_count; i++)
        if (ax_same_file(real_path(path), real_path(files->outputs[i].path)) ||
            strcmp(path, files->outputs[i].path) == 0)
            return ax_error_set(error, AX_INVALID_ARGUMENT, "usage", "two results would go to %s",
                                strcmp(path, "-") == 0 ? "standard output" : path);
    return AX_OK;
}

ax_status ax_files_create(ax_file_set *files, const char *path, bool rewrites, ax_sink **sink,
                          ax_error *error)
{
    AX_TRY(check_free(files, path, error));
    struct ax_output_file *outputs =
        ax_arena_grow(files->arena, files->outputs, files->output_count, sizeof *outputs, error);
    if (!outputs)
        return error->code;
    files->outputs = outputs;
    AX_TRY(ax_sink_open(path, rewrites, sink, error));
    outputs[files->output_count++] = (struct ax_output_file){path, *sink};
    return AX_OK;
}

ax_status ax_files_create_plot(ax_file_set *files, const char *path, ax_sink **sink, ax_error *error)
{
    const char *extension = ax_path_extension(path);
    if (*extension && strcasecmp(extension, "svg") != 0)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "usage", "--plot draws SVG, so %s should end in .svg",
                            path);
    return ax_files_create(files, path, false, sink, error);
}

static struct ax_output_file *find_file(const ax_file_set *files, const ax_sink *sink)
{
    struct ax_output_file *file = files->outputs;
    while (file->sink != sink)
        file++;
    return file;
}

ax_status ax_files_defer(ax_file_set *files, ax_sink *sink, const char *text, ax_error *error)
{
    return (find_file(files, sink)->deferred_text = ax_arena_text(files->arena, text, error)) ? AX_OK
                                                                                              : error->code;
}

ax_status ax_files_finish(ax_file_set *files, ax_sink *sink, ax_error *error)
{
    return find_file(files, sink)->deferred_text ? AX_OK : ax_sink_finish(sink, error);
}

static ax_status write_deferred_text(const struct ax_output_file *file, ax_error *error)
{
    const char *name = ax_path_name(file->path);
    for (const char *at = file->deferred_text; *at; at++)
        if (*at == *AX_OWN_STEM)
            ax_sink_write(file->sink, name, (size_t)ax_stem_length(name));
        else
            ax_sink_write(file->sink, at, 1);
    return ax_sink_finish(file->sink, error);
}

ax_status ax_files_publish(ax_file_set *files, bool partial, ax_error *error)
{
    for (size_t i = 0; i < files->output_count; i++) {
        struct ax_output_file *file = &files->outputs[i];
        if (partial && !ax_sink_is_stream(file->sink)) {
            const char *path = ax_tag_path(files->arena, file->path, "partial", error);
            if (!path)
                return error->code;
            AX_TRY(check_free(files, path, error));
            file->path = path;
        }
        if (file->deferred_text)
            AX_TRY(write_deferred_text(file, error));
    }
    for (size_t i = 0; i < files->output_count; i++)
        AX_TRY(ax_sink_publish(files->outputs[i].sink, partial ? files->outputs[i].path : NULL, error));
    return AX_OK;
}

const char *ax_files_path(const ax_file_set *files, const ax_sink *sink)
{
    return find_file(files, sink)->path;
}

void ax_files_close(ax_file_set *files)
{
    for (size_t i = 0; i < files->output_count; i++)
        ax_sink_close(files->outputs[i].sink);
    files->output_count = 0;
}

int ax_stem_length(const char *path)
{
    const char *extension = ax_path_extension(path);
    return (int)(extension - path) - (*extension != '\0');
}

const char *ax_tag_path(ax_arena *arena, const char *path, const char *tag, ax_error *error)
{
    int stem = ax_stem_length(path);
    return ax_arena_format(arena, error, "%.*s.%s%s", stem, path, tag, path + stem);
}
