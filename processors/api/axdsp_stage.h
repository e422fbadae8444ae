/* All that a plug-in of axdsp is written against. A plug-in is a shared library that adds stages. It links
 * with nothing of axdsp's:
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags axdsp-stage) peak_hold.c -o peak_hold.so
 *
 * A stage is a table of settings, `configure` and `run`. It has one input and one output. It gets all its
 * memory from axdsp, which can therefore save, restore, undo and reset it.
 *
 * Failure. No callback returns a status: it calls `fail`, or a function of the table fails. After that the
 * functions do nothing and return NULL or 0, the request is refused, and its changes are undone.
 *
 * Threads. Callbacks run on any thread, and for different sessions at once. Only `load` may write to static
 * variables or to the plug-in's context. No exception or panic may leave a callback.
 *
 * Text is UTF-8. The functions copy any that they are given. Times are in seconds.
 *
 * Versions. A plug-in loads in every axdsp whose interface has the same major version, and a minor one that
 * is no lower. A new minor version only adds values to enums, and fields to the ends of structs. */
#ifndef AXDSP_STAGE_H
#define AXDSP_STAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define AXDSP_STAGE_MAJOR 1
#define AXDSP_STAGE_MINOR 1

#define AXDSP_STAGE_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))

/* Opaque handles. A call lasts for one callback, and the others as long as the instance. */
typedef struct axdsp_stage_call axdsp_stage_call;
typedef struct axdsp_stage_history axdsp_stage_history;
typedef struct axdsp_stage_value axdsp_stage_value;

/* ---- Data ---- */

typedef enum {
    AXDSP_STAGE_FLOAT32 = 1,
    AXDSP_STAGE_FLOAT64,
    AXDSP_STAGE_COMPLEX64,
    AXDSP_STAGE_COMPLEX128,
    AXDSP_STAGE_INT8,
    AXDSP_STAGE_INT16,
    AXDSP_STAGE_INT32,
    AXDSP_STAGE_INT64,
    AXDSP_STAGE_UINT8,
    AXDSP_STAGE_UINT16,
    AXDSP_STAGE_UINT32,
    AXDSP_STAGE_UINT64,
    AXDSP_STAGE_BOOL
} axdsp_stage_dtype;

/* A stream is a series of rows: samples, windows or epochs. This is the shape of one, such as (ch) or
 * (time, ch). Its elements lie in row-major order. */
typedef struct {
    axdsp_stage_dtype dtype;
    size_t width; /* elements in a row; may be 0 */
    size_t rank;
    const char *const *names; /* of its dimensions */
    const size_t *lengths;
    const char *chunk_dim; /* the dimension that counts rows; NULL if each message is one row */
} axdsp_stage_layout;

typedef struct {
    size_t count;
    const void *data; /* count x width elements, aligned for their type */
    double offset;    /* the time of the first row, if rows come at a regular rate */
} axdsp_stage_rows;

/* ---- What axdsp does for a plug-in ---- */

/* Flags for state and histories. */
enum {
    /* There are `count` values for each element of a row, side by side. When channels are remapped, these go
     * with their labels and all other state stays. So a stage whose other state mixes channels must not use
     * this flag; it then resets instead. */
    AXDSP_STAGE_PER_CHANNEL = 1,
    /* Learned or given, rather than recent: it outlives gaps and reorders, and is part of the session's
     * calibration. Where the first such block is all zeros, replies list the stage as uncalibrated. Call
     * `modify` before each write. Not for histories. */
    AXDSP_STAGE_CALIBRATION = 2
};

typedef struct {
    /* In any callback. */

    /* Refuses the request. Name the setting, its value and what is allowed; axdsp adds the stage's name. */
    void (*fail)(axdsp_stage_call *call, const char *format, ...) AXDSP_STAGE_PRINTF(2);
    bool (*has_failed)(axdsp_stage_call *call);
    void *(*context)(axdsp_stage_call *call); /* what `load` returned */

    /* In `load`. */

    /* The value that the operator gave as --plugin-option NAME=VALUE, or NULL. It lasts for the call. */
    const char *(*option)(axdsp_stage_call *call, const char *name);
    /* Adds to the plug-in's version that of a library on which its results depend. */
    void (*extend_version)(axdsp_stage_call *call, const char *text);

    /* Settings, in any other callback. Each function is for the types that it names. What it gives lasts as
     * long as the instance. For none, that is NaN or NULL. */

    double (*number)(axdsp_stage_call *call, const char *setting);    /* BOOLEAN, INTEGER, NUMBER */
    const char *(*text)(axdsp_stage_call *call, const char *setting); /* CHOICE, TEXT */
    const double *(*numbers)(axdsp_stage_call *call, const char *setting, size_t *count);    /* NUMBERS */
    const char *const *(*names)(axdsp_stage_call *call, const char *setting, size_t *count); /* NAMES */
    const axdsp_stage_value *(*value)(axdsp_stage_call *call, const char *setting);          /* VALUE */

    /* The parts of a value, which may be NULL. A value of another kind gives NaN or NULL. `value_item` gives
     * an item of a list or a map, or NULL after the last, and sets `name`, which is NULL in a list. */
    double (*value_number)(const axdsp_stage_value *value);
    const char *(*value_text)(const axdsp_stage_value *value);
    const axdsp_stage_value *(*value_item)(const axdsp_stage_value *value, size_t index, const char **name);

    /* In `configure`, `run` and `finish`. */

    /* Memory, not cleared, for this call alone. */
    void *(*scratch)(axdsp_stage_call *call, size_t count, size_t size);
    /* Call before work that grows faster than the data, in multiply-adds. Fails, giving false, if the request
     * would pass its limit. */
    bool (*spend)(axdsp_stage_call *call, double operations);
    /* Tells the client of something that is no error. `kind` is a stable word for programs. */
    void (*notify)(axdsp_stage_call *call, const char *kind, const char *format, ...) AXDSP_STAGE_PRINTF(3);
    /* Gives the last notice one of the numbers in its message, for programs. */
    void (*notice_number)(axdsp_stage_call *call, const char *name, double number);

    /* In `configure`: the input. */

    /* Seconds from one row to the next. Fails unless rows come at a regular rate. */
    double (*require_gain)(axdsp_stage_call *call);
    /* The labels along a dimension of a row, or NULL if it has none. They last for the call. */
    const char *const *(*labels)(axdsp_stage_call *call, size_t dim);

    /* In `configure`: memory, which is zeroed. Names, types and sizes are part of users' snapshots. */

    /* For what follows from the settings and the layout. `run` only reads it, and it is never saved. */
    void *(*derived)(axdsp_stage_call *call, size_t count, size_t size);
    /* For what `run` changes. A client may fill it with any bits, so never use it as an index or a size. */
    void *(*state)(axdsp_stage_call *call, const char *name, axdsp_stage_dtype dtype, size_t count,
                   uint32_t flags);
    /* One number that is safe as an index, since it is never restored outside [min, max]. That includes 0. */
    int64_t *(*counter)(axdsp_stage_call *call, const char *name, int64_t min, int64_t max, uint32_t flags);
    /* Past rows of `count` values, at first none. The newest `capacity` outlast each call. */
    axdsp_stage_history *(*history)(axdsp_stage_call *call, const char *name, axdsp_stage_dtype dtype,
                                    size_t count, size_t capacity, uint32_t flags);

    /* In `configure`: the output, which starts with the layout of the input. */

    void (*set_dtype)(axdsp_stage_call *call, axdsp_stage_dtype dtype);
    void (*set_gain)(axdsp_stage_call *call, double seconds_per_row);
    void (*remove_dim)(axdsp_stage_call *call, const char *name);
    /* Replaces a dimension of a row, or adds it as the last. `labels` may be NULL. */
    void (*set_dim)(axdsp_stage_call *call, const char *name, size_t length, const char *const *labels);
    /* Places element i of such a dimension at first + i * step. */
    void (*set_axis)(axdsp_stage_call *call, const char *name, const char *unit, double first, double step);
    /* These two are shown by `axdsp check`: by how much the output lags the input, and any other figure. */
    void (*set_delay)(axdsp_stage_call *call, double seconds);
    void (*set_fact)(axdsp_stage_call *call, const char *name, double number);

    /* In `run` and `finish`. */

    /* Both emit rows, and return them to be filled. `emit_like` gives one for each row of the input, at the
     * same times. `emit` gives any number, from the time `offset` on. */
    void *(*emit_like)(axdsp_stage_call *call);
    void *(*emit)(axdsp_stage_call *call, size_t count, double offset);

    /* A history's rows, oldest first. After a restore there may be any number up to the capacity. */
    const void *(*history_rows)(const axdsp_stage_history *history, size_t *count);
    /* Adds a copy of rows, or zeros for NULL, even beyond the capacity. Call history_rows again after it. */
    bool (*history_push)(axdsp_stage_call *call, axdsp_stage_history *history, const void *rows,
                         size_t count);
    /* Forgets the oldest rows, or all if there are fewer. */
    void (*history_drop)(axdsp_stage_call *call, axdsp_stage_history *history, size_t count);

    /* Call before writing to these bytes of calibration. Gives false if they cannot be written. */
    bool (*modify)(axdsp_stage_call *call, void *address, size_t bytes);
    /* After a remap: whether each element of a row is new, with zeros for its state. NULL if none is. */
    const bool *(*newcomers)(axdsp_stage_call *call);

    /* In `configure`, since 1.1. A server sets memory aside for a stream's later chunks. It expects the
     * output to keep pace with the input, and scratch to be at most a copy of either. A stage that differs
     * says so here, or a full server may refuse it in mid-stream. */

    /* Output is held back, and then comes in blocks of this many rows. */
    void (*expect_blocks)(axdsp_stage_call *call, size_t rows);
    /* Adds to the scratch that `run` may take: so many bytes, and so many more for each row of input. */
    void (*expect_scratch)(axdsp_stage_call *call, size_t bytes, size_t bytes_per_row);
    /* `run` calls `spend` with this many operations each time that `rows` rows have come.
     * A stream whose later chunks would pass the work limit is then refused with its first. */
    void (*expect_work)(axdsp_stage_call *call, double operations, size_t rows);
} axdsp_stage_api;

/* ---- What a plug-in declares ---- */

typedef enum {
    AXDSP_STAGE_NUMBER,
    AXDSP_STAGE_INTEGER,
    AXDSP_STAGE_BOOLEAN,
    AXDSP_STAGE_CHOICE,
    AXDSP_STAGE_TEXT,
    AXDSP_STAGE_NUMBERS, /* one number, nested lists, or an array that is sent with the pipeline */
    AXDSP_STAGE_NAMES,   /* a list of labels, all different */
    AXDSP_STAGE_VALUE    /* anything, such as a map */
} axdsp_stage_setting_type;

typedef struct {
    const char *name;
    axdsp_stage_setting_type type;
    const char *preset; /* the default, as pipeline text, which may be "none"; NULL if it is required */
    double min, max;    /* inclusive; with two zeros, any finite number is allowed */
    const char *help;
    const char *unit;           /* may be NULL */
    const char *const *choices; /* ended by NULL */
    bool live;                  /* an update keeps the state, if that still fits */
} axdsp_stage_setting;

/* What the input is converted to. Only the last two accept complex samples. */
typedef enum {
    AXDSP_STAGE_TAKES_FLOAT64,
    AXDSP_STAGE_TAKES_FLOAT32,
    AXDSP_STAGE_TAKES_REAL,    /* either of those, whichever needs no conversion */
    AXDSP_STAGE_TAKES_COMPLEX, /* those, or the two complex types */
    AXDSP_STAGE_TAKES_ANY
} axdsp_stage_input;

/* Flags for a stage. */
enum {
    /* Its output depends on how the input is cut into chunks. */
    AXDSP_STAGE_CHUNK_SENSITIVE = 1,
    /* It tells channels apart by position, as weights do. It gets the settings `channels` and `on_missing`,
     * by which a user names the channels that it is to see, in their order. Others are left out. */
    AXDSP_STAGE_BINDS_CHANNELS = 2,
    /* Its calibration mixes channels. Once any of that is written, the stage sees the channels that it had
     * then, in that order. */
    AXDSP_STAGE_HAS_MODEL = 4,
    /* With either of the last two: it passes each channel on, so one that is not named is refused. */
    AXDSP_STAGE_PASSES_CHANNELS = 8
};

typedef struct {
    const char *name;    /* of letters, digits and _ */
    const char *summary; /* one sentence */
    const char *details; /* may be NULL */
    const char *example; /* pipeline text, which `axdsp test-plugin` runs; NULL means the name alone */
    const axdsp_stage_setting *settings; /* ended by a zeroed row; may be NULL */
    axdsp_stage_input takes;
    uint32_t flags;
    uint32_t state_version; /* 0 if it has no state; a snapshot of any other version is refused */
    size_t instance_size;

    /* Optional: checks rules that span settings, before any input is known. */
    void (*check)(const axdsp_stage_api *api, axdsp_stage_call *call);

    /* Fills a zeroed instance. It runs again, on a new one, whenever the settings or the layout change. `in`
     * lasts as long as the instance. */
    void (*configure)(const axdsp_stage_api *api, axdsp_stage_call *call, void *instance,
                      const axdsp_stage_layout *in);

    /* Takes one or more rows. All that it changes is declared state. It does not block or read a clock. */
    void (*run)(const axdsp_stage_api *api, axdsp_stage_call *call, const void *instance,
                const axdsp_stage_rows *in);

    /* Optional: the stream has ended, at the time `end`. Emits what the stage still holds. */
    void (*finish)(const axdsp_stage_api *api, axdsp_stage_call *call, const void *instance, double end);

    /* Optional: text that identifies what else the output depends on, such as a file's name and digest. It
     * lasts as long as the context. Snapshots record it, and are refused where it differs. */
    const char *(*fingerprint)(const axdsp_stage_api *api, axdsp_stage_call *call);
} axdsp_stage_type;

typedef struct {
    uint32_t major, minor; /* of this header; every version starts with these two */
    const char *name, *version;
    const axdsp_stage_type *stages;
    size_t stage_count;

    /* Optional. `load` runs once for each server or embedded client, and returns its context. `unload` gets
     * that after the last session has ended, and also if `load` failed. */
    void *(*load)(const axdsp_stage_api *api, axdsp_stage_call *call);
    void (*unload)(void *context);
} axdsp_plugin;

/* The one symbol that a plug-in exports. Define it as
 *
 *     const axdsp_plugin axdsp_plugin_entry = {AXDSP_STAGE_MAJOR, AXDSP_STAGE_MINOR, "mine", "1.0", &stage,
 * 1};
 */
__attribute__((visibility("default"))) extern const axdsp_plugin axdsp_plugin_entry;

#ifdef __cplusplus
}
#endif

#endif
