/* The groups of options that several commands share. */
#include "options.h"

#include <string.h>

#include "base/text.h"
#include "formats/common/table_view.h"
#include "formats/read/lines.h"

enum {
    LARGEST_TEXT = 16 << 20
};

const ax_option ax_connection_options[] = {
    {"server", AX_OPTION_TEXT, "URL",
     "The server: tcp://HOST:PORT, tls+tcp://HOST:PORT or ipc://PATH. Given several, a run moves on to "
     "another when one dies, and loses nothing.",
     .repeats = true, .variable = "AXDSP_SERVER"},
    {"timeout", AX_OPTION_NUMBER, "SECONDS", "The longest wait for the server.", 1e-3, 1e9},
    {"token", AX_OPTION_TEXT, "TOKEN",
     "The bearer token. Other users can see a command line, but not a variable.", .variable = "AXDSP_TOKEN"},
    {"token-file", AX_OPTION_FILE, "FILE", "Read the token from a file."},
    {"tls-ca", AX_OPTION_FILE, "FILE", "The authorities to trust, as PEM, in place of the system's.",
     .variable = "AXDSP_TLS_CA"},
    {"tls-server-name", AX_OPTION_TEXT, "NAME", "The name that the server's certificate must have."},
    {"tls-cert", AX_OPTION_FILE, "FILE", "A certificate to show to the server."},
    {"tls-key", AX_OPTION_FILE, "FILE", "Its private key."},
    {0},
};

const ax_option ax_pipeline_options[] = {
    {"pipeline", AX_OPTION_TEXT, "TEXT", "The pipeline, such as 'abs | downsample(factor=4)'.",
     .letter = 'p'},
    {"file", AX_OPTION_FILE, "FILE", "Read the pipeline from a file.", .letter = 'f'},
    {"array", AX_OPTION_FILE, "NAME=FILE", "An array for the settings that say NAME, from .npy or text.",
     .repeats = true},
    {0},
};

const ax_option ax_session_options[] = {
    {"on-layout-change", AX_OPTION_CHOICE, "reset|reject", "What a change of channels or rate does."},
    {"gap-tolerance", AX_OPTION_NUMBER, "SECONDS",
     "A larger jump in time is a gap. Without this, jumps are only reported.", 0, 1e12},
    {"on-gap", AX_OPTION_CHOICE, "reset|reject", "What a gap does."},
    {"rate-tolerance", AX_OPTION_NUMBER, "SHARE", "A relative change of rate up to this is ignored.", 0, 1},
    {"non-finite", AX_OPTION_CHOICE, "pass|hold|reject",
     "What NaN and infinity do: stay in their channel, give way to its last finite value, or end the run."},
    {0},
};

const ax_option ax_input_options[] = {
    {"rate", AX_OPTION_NUMBER, "HZ",
     "The sampling rate. It overrides a file's own, or chooses among signals of several rates.", 1e-9, 1e12},
    {"chunk", AX_OPTION_COUNT, "ROWS", "Rows in each request. By default, as many as is fastest.", 1, 1e8},
    {"select", AX_OPTION_TEXT, "LIST",
     "The channels to read, in order: labels, patterns such as 'EEG*', positions from 0, or ranges such as "
     "0:8."},
    {"labels", AX_OPTION_TEXT, "LIST", "Labels for the channels, between commas."},
    {"format", AX_OPTION_CHOICE, "npy|edf|bdf|brainvision|wav|wfdb|raw|text|csv|tsv",
     "The input's format, if its first bytes and its name do not tell."},
    {"dtype", AX_OPTION_TEXT, "TYPE",
     "The samples of a raw file: int16, int24, float32 and so on; '>i2' is big-endian."},
    {"channels", AX_OPTION_COUNT, "N", "The number of channels in a raw file.", 1, 1 << 20},
    {"skip-bytes", AX_OPTION_COUNT, "N", "The size of a raw file's header.", 0, 1e15},
    {"dims", AX_OPTION_TEXT, "LIST", "The dimensions of a .npy or raw file, if they are not time,ch."},
    {"precision", AX_OPTION_CHOICE, "float32|float64", "Convert the samples to this before they are sent."},
    {"allow-truncated", AX_OPTION_SWITCH, NULL, "Read what there is of a file that breaks off."},
    {0},
};

const ax_option ax_text_options[] = {
    {"separator", AX_OPTION_TEXT, "CHARACTER", "What parts the cells: a character, tab, space or none."},
    {"decimal", AX_OPTION_CHOICE, ".|,", "The decimal mark."},
    {"header", AX_OPTION_CHOICE, "yes|no", "Whether a line names the columns."},
    {"skip-lines", AX_OPTION_COUNT, "N", "Lines to pass over at the start.", 0, 1e15},
    {"time-column", AX_OPTION_TEXT, "NAME", "The column of times: its name, its position from 0, or none."},
    {"time-unit", AX_OPTION_CHOICE, "s|ms|us|ns|min|h|day", "The unit of those times."},
    {"empty-rows", AX_OPTION_CHOICE, "skip|nan", "Whether an empty row is nothing, or a lost sample."},
    {0},
};

static ax_status find_token(const ax_arguments *arguments, const char **token, ax_error *error)
{
    const char *path = ax_option_text(arguments, "token-file");
    char *bytes;
    size_t size;
    *token = ax_option_text(arguments, "token");
    if (!path)
        return AX_OK;
    AX_TRY(ax_read_bytes(path, LARGEST_TEXT, arguments->arena, &bytes, &size, error));
    *token = ax_clean_text(arguments->arena, bytes, size, error);
    return *token ? AX_OK : error->code;
}

/* A value may itself be a list with commas, as the variable's has to be. */
static ax_status find_addresses(const ax_arguments *arguments, axdsp_names *addresses, ax_error *error)
{
    const char *all = ax_option_text(arguments, "server"), *next;
    for (size_t i = 1; (next = ax_option_at(arguments, "server", i)); i++)
        if (!(all = ax_arena_format(arguments->arena, error, "%s,%s", all, next)))
            return error->code;
    if (all && !(addresses->items = ax_split_list(arguments->arena, all, &addresses->count, error)))
        return error->code;
    for (size_t i = 0; i < addresses->count; i++)
        if (!strstr(addresses->items[i], "://"))
            return ax_usage_error(error, "--server takes a URL such as tcp://HOST:7420, not \"%s\"",
                                  addresses->items[i]);
    return AX_OK;
}

ax_status ax_connect(const ax_arguments *arguments, axdsp_client_options options, axdsp_client **client,
                     ax_error *error)
{
    options.struct_size = sizeof options;
    options.timeout = ax_option_number(arguments, "timeout", options.timeout);
    options.tls_ca_file = ax_option_text(arguments, "tls-ca");
    options.tls_server_name = ax_option_text(arguments, "tls-server-name");
    options.tls_cert_file = ax_option_text(arguments, "tls-cert");
    options.tls_key_file = ax_option_text(arguments, "tls-key");
    AX_TRY(find_token(arguments, &options.token, error));
    AX_TRY(find_addresses(arguments, &options.addresses, error));
    axdsp_error failure;
    return ax_adopt(axdsp_connect(NULL, &options, client, &failure), &failure, error);
}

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

static ax_status load_array(ax_arena *arena, const char *text, axdsp_named_value *entry, ax_error *error)
{
    const char *path;
    ax_tensor array;
    AX_TRY(ax_split_named(arena, text, &entry->name, &path, error));
    if (!entry->name)
        return ax_usage_error(error, "--array takes NAME=FILE, not \"%s\"", text);
    AX_TRY(ax_read_array(path, arena, &array, error));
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
        AX_TRY(load_array(arguments->arena, text, &arrays[i], error));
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

ax_read_options ax_read_options_of(const ax_arguments *arguments)
{
    return (ax_read_options){
        .format = ax_option_text(arguments, "format"),
        .rate = ax_option_number(arguments, "rate", 0),
        .select = ax_option_text(arguments, "select"),
        .labels = ax_option_text(arguments, "labels"),
        .dims = ax_option_text(arguments, "dims"),
        .precision = ax_option_text(arguments, "precision"),
        .allow_truncated = ax_option_text(arguments, "allow-truncated"),
        .dtype = ax_option_text(arguments, "dtype"),
        .channels = (size_t)ax_option_number(arguments, "channels", 0),
        .skip_bytes = (size_t)ax_option_number(arguments, "skip-bytes", 0),
        .separator = ax_option_text(arguments, "separator"),
        .decimal = ax_option_text(arguments, "decimal"),
        .header = ax_option_text(arguments, "header"),
        .time_column = ax_option_text(arguments, "time-column"),
        .time_unit = ax_option_text(arguments, "time-unit"),
        .empty_rows = ax_option_text(arguments, "empty-rows"),
        .skip_lines = (size_t)ax_option_number(arguments, "skip-lines", 0),
    };
}

ax_status ax_layout_of_reader(const ax_recording *reader, const char *key, const axdsp_layout **layout,
                              ax_error *error)
{
    axdsp_layout_spec spec = {.key = key, .dtype = (axdsp_dtype)reader->dtype, .rank = reader->rank};
    memcpy(spec.dims, reader->dims, sizeof spec.dims);
    memcpy(spec.shape, reader->shape, sizeof spec.shape);
    if (ax_make_layout(spec, reader->rate, reader->time_dim == 0, reader->labels, layout, error) != AX_OK)
        return ax_error_prefix(error, "%s: ", reader->name);
    return AX_OK;
}
