/* libaxdsp: axdsp's sessions for C programs, on a server or embedded in the program itself. Link with
 * `pkg-config --libs axdsp`.
 *
 * Errors. A call that can fail returns a status, and then fills `error` unless that is NULL. A request that
 * the server refuses changes nothing, and the session stays usable.
 *
 * Arguments. The library copies what it needs before it returns, on failure too. Text is UTF-8; in an
 * argument, NULL is the same as "" unless noted. Times are in seconds.
 *
 * Results. A result belongs to the client or session that gave it. It lasts until that handle's next query,
 * blocking call or axdsp_receive, to which it may be passed, or until the handle is closed. Sends, axdsp_wait
 * and starting a session leave it alone. Its text is never NULL, and its data is aligned for its type. A
 * pointer for a result may be NULL if it is not wanted.
 *
 * Threads. A handle is for one thread at a time. Each session has a connection of its own, so different
 * sessions may be used at once. Layouts may be shared. The library raises no signal, and starts no thread
 * unless a session is given `threads`.
 *
 * Processes. A session belongs to the process that started it. After a fork, the child's copy refuses every
 * request with the reason "forked", and closing it only frees memory. The child may start sessions of
 * its own, with an inherited client too.
 *
 * Older servers. A call or option that the server lacks gives AXDSP_UNIMPLEMENTED, and the message names it.
 *
 * ABI. A struct that begins with `struct_size` may gain fields at its end: start it with AXDSP_INIT, and
 * leave a field zero for its default. A result struct that is marked "may grow" may too, so never make one.
 * All other structs are final. An enum in a result may gain values. */
#ifndef AXDSP_H
#define AXDSP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define AXDSP_API __attribute__((visibility("default")))
#define AXDSP_MUST_CHECK __attribute__((visibility("default"), warn_unused_result))
#else
#define AXDSP_API
#define AXDSP_MUST_CHECK
#endif

/* As in: axdsp_client_options options = {AXDSP_INIT(axdsp_client_options), .timeout = 2}; */
#define AXDSP_INIT(type) .struct_size = sizeof(type)

/* The library's release, such as "0.1.0". */
AXDSP_API const char *axdsp_version(void);

/* ---- Errors ---- */

/* gRPC's status codes, with its numbers. */
typedef enum {
    AXDSP_OK = 0,
    AXDSP_CANCELLED = 1,
    AXDSP_UNKNOWN = 2,
    AXDSP_INVALID_ARGUMENT = 3,
    AXDSP_DEADLINE_EXCEEDED = 4,
    AXDSP_NOT_FOUND = 5,
    AXDSP_ALREADY_EXISTS = 6,
    AXDSP_PERMISSION_DENIED = 7,
    AXDSP_RESOURCE_EXHAUSTED = 8,
    AXDSP_FAILED_PRECONDITION = 9,
    AXDSP_ABORTED = 10,
    AXDSP_OUT_OF_RANGE = 11,
    AXDSP_UNIMPLEMENTED = 12,
    AXDSP_INTERNAL = 13,
    AXDSP_UNAVAILABLE = 14,
    AXDSP_DATA_LOSS = 15,
    AXDSP_UNAUTHENTICATED = 16
} axdsp_status;

typedef struct {
    axdsp_status code;
    char reason[32];   /* a stable word for programs, such as "bad_setting" */
    char message[476]; /* for people */
} axdsp_error;

/* Such as "INVALID_ARGUMENT". */
AXDSP_API const char *axdsp_status_name(axdsp_status code);

/* ---- Values: settings, attrs and facts ---- */

enum {
    AXDSP_MAX_RANK = 8,
    AXDSP_MAX_AXES = 16
};

typedef enum {
    AXDSP_TEXT = 0, /* of a column, whose elements are then `const char *`; in a check report, of triggers */
    AXDSP_FLOAT32,
    AXDSP_FLOAT64,
    AXDSP_COMPLEX64,
    AXDSP_COMPLEX128,
    AXDSP_INT8,
    AXDSP_INT16,
    AXDSP_INT32,
    AXDSP_INT64,
    AXDSP_UINT8,
    AXDSP_UINT16,
    AXDSP_UINT32,
    AXDSP_UINT64,
    AXDSP_BOOL
} axdsp_dtype;

/* The bytes in an element, and NumPy's name, such as "float32". They give 0 and "" for an unknown type. */
AXDSP_API size_t axdsp_dtype_size(axdsp_dtype dtype);
AXDSP_API const char *axdsp_dtype_name(axdsp_dtype dtype);

typedef struct {
    size_t count;
    const char *const *items;
} axdsp_names;

typedef struct {
    size_t size;
    const void *bytes;
} axdsp_bytes;

/* A plain row-major array. */
typedef struct {
    axdsp_dtype dtype;
    size_t rank;
    size_t shape[AXDSP_MAX_RANK];
    const void *data;
} axdsp_tensor;

typedef enum {
    AXDSP_VALUE_NONE,
    AXDSP_VALUE_BOOL,
    AXDSP_VALUE_INTEGER,
    AXDSP_VALUE_NUMBER,
    AXDSP_VALUE_TEXT,
    AXDSP_VALUE_BLOB,
    AXDSP_VALUE_LIST,
    AXDSP_VALUE_MAP,
    AXDSP_VALUE_TENSOR,
    AXDSP_VALUE_WORD /* text without quotes: a choice, or the name of one of the pipeline's arrays */
} axdsp_value_kind;

typedef struct {
    size_t count;
    const struct axdsp_value *items;
} axdsp_list;

typedef struct {
    size_t count;
    const struct axdsp_named_value *entries;
} axdsp_map;

/* Lists and maps nest up to 16 deep. */
typedef struct axdsp_value {
    axdsp_value_kind kind;
    union {
        bool boolean;
        int64_t integer;
        double number;
        const char *text; /* also of a word */
        axdsp_bytes blob;
        axdsp_list list;
        axdsp_map map;
        const axdsp_tensor *tensor;
    };
} axdsp_value;

typedef struct axdsp_named_value {
    const char *name;
    axdsp_value value;
} axdsp_named_value;

/* The value called `name`, or NULL. */
AXDSP_API const axdsp_value *axdsp_map_find(axdsp_map map, const char *name);

/* ---- Layouts and chunks ---- */

/* One value for each element of a coordinate axis. A plain list is one column with no name. */
typedef struct {
    const char *name;
    axdsp_dtype dtype;
    const void *values;
} axdsp_column;

/* An axis belongs to the dimension of its name, if there is one. With no columns it is linear: element i lies
 * at offset + i * gain. With columns it lists its values along `dims`; a rank of 0 stands for the one
 * dimension of its name, and is filled in in a result. */
typedef struct {
    const char *name;
    const char *unit;
    double gain, offset;
    size_t column_count;
    const axdsp_column *columns;
    size_t rank;
    const char *dims[AXDSP_MAX_RANK];
} axdsp_axis;

/* The half of an AxisArray that rarely changes. Each chunk brings the chunk dimension's length and offset,
 * so those are ignored here, and are 0 in a result. */
typedef struct {
    const char *key; /* the name of the stream */
    axdsp_dtype dtype;
    bool sparse; /* only the elements that are not zero travel; in memory a chunk is always dense */
    size_t rank;
    const char *dims[AXDSP_MAX_RANK];
    size_t shape[AXDSP_MAX_RANK];
    const char *chunk_dim;  /* along which chunks append; if empty, "time" stands in if it is there */
    bool chunk_dim_guessed; /* it only stands in, and the session's streaming_dims must name it first */
    size_t axis_count;
    axdsp_axis axes[AXDSP_MAX_AXES];
} axdsp_layout_spec;

/* A checked, immutable, reference-counted layout. Make one for a stream and use it for every chunk: it then
 * travels once. */
typedef struct axdsp_layout axdsp_layout;

AXDSP_MUST_CHECK axdsp_status axdsp_layout_new(const axdsp_layout_spec *spec, const axdsp_layout **layout,
                                               axdsp_error *error);

/* Retain a result's layout to keep it beyond the result. Both accept NULL. */
AXDSP_API const axdsp_layout *axdsp_layout_retain(const axdsp_layout *layout);
AXDSP_API void axdsp_layout_release(const axdsp_layout *layout);

/* Fills `spec`, which then points into the layout. */
AXDSP_API void axdsp_layout_describe(const axdsp_layout *layout, axdsp_layout_spec *spec);

/* The hash on which a session with the default streaming_dims keys its state. */
AXDSP_API uint64_t axdsp_layout_hash(const axdsp_layout *layout);

/* Exact comparison. It is quick for one and the same pointer, which a steady output keeps. */
AXDSP_API bool axdsp_layout_equal(const axdsp_layout *a, const axdsp_layout *b);

/* The elements in a row: the product of all lengths but the chunk dimension's. */
AXDSP_API size_t axdsp_layout_width(const axdsp_layout *layout);

/* A request for an epoch. */
typedef struct {
    bool has_timestamp, has_period;
    double timestamp; /* on the clock of the signal's offsets; without one, the next sample */
    double period[2]; /* start and end, from the timestamp */
    axdsp_value value;
} axdsp_trigger;

/* One message of a stream: an array, or else a trigger with no layout. */
typedef struct {
    const axdsp_layout *layout;
    size_t rows;      /* the chunk dimension's length; taken as 1 if there is none */
    double offset;    /* of the first row, on the chunk dimension's linear axis */
    const void *data; /* rows * width elements, row-major in the order of the layout's dims */
    size_t row_axis_count;
    const axdsp_axis *row_axes; /* coordinate axes that run along the chunk dimension */
    axdsp_map attrs;
    const axdsp_trigger *trigger;
} axdsp_chunk;

/* ---- Pipelines ---- */

typedef struct {
    const char *name; /* if empty, the processor's, with _2, _3 and so on for repeats */
    const char *processor;
    axdsp_map settings;
    axdsp_names inputs;  /* the signals that it reads; none means the previous stage's first */
    axdsp_names outputs; /* the signals that it writes; none means one, named as the stage is */
    bool bypass;
} axdsp_stage;

typedef struct {
    const char *name;
    const char *signal; /* if empty, the signal of the same name */
} axdsp_pipeline_output;

/* Text, or else a list of stages. With neither, chunks pass through unchanged. */
typedef struct {
    size_t struct_size;
    const char *text;
    axdsp_map arrays; /* the values, usually tensors, that bare words in settings name */
    size_t stage_count;
    const axdsp_stage *stages;
    axdsp_names inputs; /* for stages; none means one, called "input" */
    size_t output_count;
    const axdsp_pipeline_output *outputs; /* for stages; none means the last signal, as "output" */
} axdsp_pipeline;

typedef enum {
    AXDSP_NON_FINITE_PASS, /* NaN and infinity stay in their channel, which recovers once they have left */
    AXDSP_NON_FINITE_HOLD, /* the channel's last finite value takes their place */
    AXDSP_NON_FINITE_REJECT
} axdsp_non_finite;

typedef struct {
    size_t struct_size;
    bool reject_layout_change; /* refuse such a chunk instead of resetting */
    bool reject_gap;
    bool has_gap_tolerance; /* without one, jumps of the offset are only reported */
    double gap_tolerance;
    double rate_tolerance; /* a relative change of rate up to this is ignored */
    axdsp_non_finite non_finite;
    uint32_t max_streams;       /* above 1, each key has a state of its own */
    axdsp_names streaming_dims; /* stand in for an undeclared chunk dimension; the default is "time" */
    double idle_timeout;        /* the default is 300, and the server may cap it */
    uint64_t window;            /* how many requests may be pending; the default is 16 */
    bool remap_layout_change;   /* move each channel's state with its label, instead of resetting */
    char reserved[7];           /* zeros */
    const char *name;           /* by which to subscribe to it; the newest session of a name has it */
    uint64_t threads;           /* as for axdsp_set_threads */
} axdsp_session_options;

/* Something that the caller should know, though it is no error. Beside each list of notices lies a list
 * called `notice_values`, which holds the numbers and names in each message, such as "time" or "rows". */
typedef struct {
    const char *kind;  /* a stable word for programs, such as "bin_dropped" */
    const char *stage; /* empty if it concerns the session */
    const char *message;
} axdsp_notice;

/* ---- Clients ---- */

typedef struct axdsp_client axdsp_client;
typedef struct axdsp_session axdsp_session;

/* What a session does when its connection breaks. It never goes on with fresh state. */
typedef enum {
    AXDSP_RECOVER_DEFAULT, /* failover with several addresses, and otherwise resume */
    AXDSP_RECOVER_NONE,
    AXDSP_RECOVER_RESUME,  /* connect again, and send again what was not answered */
    AXDSP_RECOVER_FAILOVER /* also keep a snapshot and the requests since, to rebuild a lost session */
} axdsp_recovery;

typedef enum {
    AXDSP_EVENT_RESUMED = 1, /* the session was still there */
    AXDSP_EVENT_RESTORED     /* it was rebuilt, and has a new id */
} axdsp_event_kind;

/* May grow. */
typedef struct {
    axdsp_event_kind kind;
    axdsp_session *session;
    const char *address; /* where it is now */
    const axdsp_error *cause;
    size_t replayed; /* answered requests that were run again */
    double pause;
    size_t notice_count;
    const axdsp_notice *notices;    /* such as that the new server's numerics differ */
    const axdsp_map *notice_values; /* one for each notice */
} axdsp_event;

typedef struct {
    size_t struct_size;
    /* Replicas, tried in turn: tcp://HOST:PORT, ipc://PATH or tls+tcp://HOST:PORT. With none, the client
     * starts a private server, which ends when the client or its process does. With "embedded" alone there is
     * no server: sessions run in the thread that calls them, and of these options only `limits` and the
     * plug-ins matter. */
    axdsp_names addresses;
    /* The longest that a call waits for the server. The default is 60, and INFINITY is no limit. */
    double timeout;
    const char *token;

    const char *tls_ca_file;     /* PEM; the default is the system's authorities */
    const char *tls_server_name; /* that the certificate must have; the default is the address's host */
    const char *tls_cert_file;   /* with tls_key_file, a certificate to show to the server */
    const char *tls_key_file;

    axdsp_recovery recovery;
    double recovery_timeout; /* how long to keep trying; the default is 10 */
    /* For failover, a snapshot is taken when the requests that are kept have `replay_bytes` (by default 8
     * MiB, or eight times the last snapshot if that is more), or after `snapshot_interval` (by default 10).
     * If snapshots fail until twice as many bytes are kept, sends are refused until one succeeds. */
    size_t replay_bytes;
    double snapshot_interval;
    /* Called after a recovery, within the call that needed it. It must not use the session or the client. */
    void (*on_event)(void *context, const axdsp_event *event);
    void *event_context;

    size_t max_reply_bytes;       /* of a reply or a snapshot; the default is 1 GiB */
    axdsp_names server_arguments; /* more flags for a private server */

    /* Limits of an embedded client or a private server: numbers, each under the name that
     * axdsp_server_info gives it, such as "max-session-memory". */
    axdsp_map limits;
    /* How long a wait for a reply polls before it sleeps. That costs a CPU, and saves the time to wake up. */
    double spin;

    /* For an embedded client: plug-ins to load, and their options as NAME=VALUE. A plug-in is a file, or the
     * name of one that is installed with axdsp, such as "onnx". */
    axdsp_names plugins, plugin_options;
} axdsp_client_options;

/* Connects to `address`, or else to the options' addresses. Either argument may be NULL. */
AXDSP_MUST_CHECK axdsp_status axdsp_connect(const char *address, const axdsp_client_options *options,
                                            axdsp_client **client, axdsp_error *error);

/* Ends the handle; its open sessions go on until they are closed. Accepts NULL. */
AXDSP_API void axdsp_disconnect(axdsp_client *client);

/* Replaces the token, for the client's sessions too, from their next request. Safe from any thread. */
AXDSP_MUST_CHECK axdsp_status axdsp_set_token(axdsp_client *client, const char *token, axdsp_error *error);

/* Tests the server. `draining` says whether it is stopping, and so refuses changes. */
AXDSP_MUST_CHECK axdsp_status axdsp_ping(axdsp_client *client, bool *draining, axdsp_error *error);

/* May grow. */
typedef struct {
    const char *version;
    const char *numerics_id; /* servers with the same one give the same bits */
    const char *simd;
    uint32_t workers;
    axdsp_map limits;    /* each under the name of its flag */
    axdsp_names calls;   /* such as "finish"; none if the server is too old to list them */
    axdsp_names options; /* that it knows, such as "keep_calibration" */
} axdsp_server_info;

AXDSP_MUST_CHECK axdsp_status axdsp_get_server_info(axdsp_client *client, const axdsp_server_info **info,
                                                    axdsp_error *error);

typedef struct {
    const char *name;
    const char *type;          /* boolean, integer, number, choice, text, numbers or value */
    const char *default_value; /* as pipeline text; empty if the setting is required */
    bool has_range;
    double min, max;
    axdsp_names choices;
    const char *unit, *help;
    bool live;     /* changing it keeps the stage's state */
    bool nullable; /* it accepts none */
} axdsp_setting_info;

typedef struct {
    const char *name, *family, *summary, *details;
    size_t setting_count;
    const axdsp_setting_info *settings;
    uint32_t min_inputs, max_inputs, max_outputs;
    const char *chunking; /* when its output depends on how the input is cut; empty if it never does */
    axdsp_names examples;
    bool stateless;
    uint32_t state_version;
} axdsp_processor_info;

/* May grow. */
typedef struct {
    size_t count;
    const axdsp_processor_info *items;
} axdsp_processor_list;

/* Describes the processor called `name`, or all of them if that is empty. */
AXDSP_MUST_CHECK axdsp_status axdsp_list_processors(axdsp_client *client, const char *name,
                                                    const axdsp_processor_list **list, axdsp_error *error);

typedef struct {
    const char *name;           /* of an input or output; empty means the only input */
    const axdsp_layout *layout; /* NULL in a result if it is unknown */
    size_t rows;                /* of an input: the usual number in a chunk */
} axdsp_named_layout;

typedef struct {
    const char *name, *processor;
    axdsp_map settings;  /* with defaults filled in; a tensor among them has NULL data */
    size_t output_count; /* 0 while the layout of an input is unknown */
    const axdsp_layout *const *outputs;
    axdsp_map facts; /* sample counts, actual rates, coefficients and the like */
    double delay;    /* by which its output lags its input */
    bool chunk_sensitive;
} axdsp_stage_report;

/* May grow. */
typedef struct {
    size_t stage_count;
    const axdsp_stage_report *stages;
    axdsp_names inputs;
    size_t output_count;
    const axdsp_named_layout *outputs;
    size_t notice_count;
    const axdsp_notice *notices;
    const axdsp_map *notice_values; /* one for each notice */
} axdsp_check_report;

/* Examines a pipeline for the inputs that are known, without running it. `options` may be NULL. */
AXDSP_MUST_CHECK axdsp_status axdsp_check(axdsp_client *client, const axdsp_pipeline *pipeline,
                                          const axdsp_session_options *options,
                                          const axdsp_named_layout *inputs, size_t input_count,
                                          const axdsp_check_report **report, axdsp_error *error);

/* ---- Sessions ---- */

/* These three may be called from several threads at once. `options` may be NULL. */
AXDSP_MUST_CHECK axdsp_status axdsp_open(axdsp_client *client, const axdsp_pipeline *pipeline,
                                         const axdsp_session_options *options, axdsp_session **session,
                                         axdsp_error *error);

/* Takes over a session by its id. Its earlier holder is refused from then on. */
AXDSP_MUST_CHECK axdsp_status axdsp_resume(axdsp_client *client, const char *session_id,
                                           axdsp_session **session, axdsp_error *error);

/* Starts a session that goes on from a snapshot. */
AXDSP_MUST_CHECK axdsp_status axdsp_restore(axdsp_client *client, axdsp_bytes snapshot,
                                            axdsp_session **session, axdsp_error *error);

/* Lets an embedded session share heavy kernels among this many threads, the caller's included. 0 means 1, and
 * the most is 1,024. The output is the same at any number. A snapshot does not hold it, so a restored session
 * starts with 1. A session on a server refuses more than 1. */
AXDSP_MUST_CHECK axdsp_status axdsp_set_threads(axdsp_session *session, uint64_t threads, axdsp_error *error);

/* Ends the session and frees the handle, also if the server cannot be told. Accepts NULL. */
AXDSP_API axdsp_status axdsp_close(axdsp_session *session, axdsp_error *error);

/* Frees the handle, and leaves the session to be resumed before its idle timeout. Accepts NULL. */
AXDSP_API void axdsp_detach(axdsp_session *session);

/* May grow. */
typedef struct {
    const char *id;
    const char *address;
    const char *numerics_id;
    axdsp_names inputs, outputs, stages;
    const axdsp_session_options *options; /* those in force */
    uint64_t max_message_bytes;
    size_t notice_count;
    const axdsp_notice *notices;    /* from opening */
    const axdsp_map *notice_values; /* one for each notice */
} axdsp_session_info;

/* The pointer lasts as long as the session; what it holds, until a recovery. */
AXDSP_API const axdsp_session_info *axdsp_session_describe(const axdsp_session *session);

/* The number of the last request whose reply has been given, and which has thus taken effect, or 0. Numbers
 * count from 1 and go on after a restore. A refused request uses none. */
AXDSP_API uint64_t axdsp_sequence(const axdsp_session *session);

typedef enum {
    AXDSP_RESET_FIRST = 1,
    AXDSP_RESET_KEY,
    AXDSP_RESET_DIMS,
    AXDSP_RESET_SHAPE,
    AXDSP_RESET_LABELS,
    AXDSP_RESET_RATE,
    AXDSP_RESET_AXIS,
    AXDSP_RESET_DTYPE,
    AXDSP_RESET_GAP,
    AXDSP_RESET_SETTINGS,
    AXDSP_RESET_REQUESTED
} axdsp_reset_reason;

/* Such as "labels". */
AXDSP_API const char *axdsp_reset_reason_name(axdsp_reset_reason reason);

/* A stage that lost its state. */
typedef struct {
    const char *stage;
    axdsp_reset_reason reason;
    const char *detail; /* such as: ch[3] "armA-4" became "armB-4" */
    const char *key;
} axdsp_stage_reset;

/* A stage whose state went with its channels' labels, under remap_layout_change. */
typedef struct {
    const char *stage, *key;
    axdsp_names kept, added, removed;
} axdsp_stage_remap;

/* A stage that lacks calibration for these channels. Channels without labels are named "0", "1" and so on. */
typedef struct {
    const char *stage, *key;
    axdsp_names channels;
} axdsp_uncalibrated;

/* May grow. */
typedef struct {
    uint64_t rows; /* that the model rests on */
    double score;  /* on those rows; the learner's manual says by which measure */
    axdsp_map facts;
} axdsp_fit_result;

typedef struct {
    const char *name;
    size_t chunk_count;
    const axdsp_chunk *chunks;
} axdsp_output;

/* The answer to a request that changes state. May grow. */
typedef struct {
    uint64_t sequence;
    size_t output_count; /* for a chunk or a finish: every output, also those that gave nothing */
    const axdsp_output *outputs;
    uint64_t layout_hash; /* of the input */
    size_t reset_count;
    const axdsp_stage_reset *resets;
    double offset_jump; /* the chunk's offset less the expected one */
    size_t non_finite_count;
    const uint64_t *non_finite_channels; /* positions in a row that held NaN or infinity */
    size_t notice_count;
    const axdsp_notice *notices;
    uint64_t compute_nanos;
    const axdsp_map *notice_values; /* one for each notice */
    size_t remap_count;
    const axdsp_stage_remap *remaps;
    size_t uncalibrated_count;
    const axdsp_uncalibrated *uncalibrated; /* in every reply, for as long as calibration is lacking */
    const axdsp_fit_result *fit;            /* NULL unless it answers a fit */
} axdsp_reply;

/* A change to one stage. Settings that it does not name stay as they are. */
typedef struct {
    const char *stage;
    axdsp_map settings;
    bool has_bypass, bypass;
} axdsp_stage_update;

typedef struct {
    const char *name;
    axdsp_tensor value;
} axdsp_state_block;

/* What one stage has learned. When loading, each of the first three is checked unless it is empty or 0. */
typedef struct {
    const char *processor;
    uint32_t state_version;
    uint64_t layout_hash;
    size_t block_count;
    const axdsp_state_block *blocks;
} axdsp_stage_state;

/* The same, with labels. State that has `channels` loads into channels that come in any order. May grow. */
typedef struct {
    size_t struct_size;
    axdsp_stage_state state;
    axdsp_names channels; /* that the blocks belong to, in the blocks' order */
    axdsp_names outputs;  /* of a learner: its targets' labels, or its classes */
} axdsp_labelled_state;

typedef struct {
    size_t struct_size;
    /* Changes that take effect together with the chunk, as when both the channels and their weights change.
     */
    size_t update_count;
    const axdsp_stage_update *updates;
    /* For each of the layout's dims, the bytes from one element to the next, which may be 0 or negative. The
     * chunk's `data` points to the first element. NULL means row-major, with no gaps. */
    const ptrdiff_t *strides;
} axdsp_process_options;

typedef struct {
    size_t struct_size;
    bool keep_calibration; /* clear recent history alone */
    char reserved[7];      /* zeros */
} axdsp_reset_options;

/* Blocking calls. They are refused while a request is pending. If one that gives a reply fails and leaves its
 * own request pending, as after a timeout, its outcome is not yet known: axdsp_receive waits for it.
 * A `key` of NULL means all streams, or for reading the only one. */

/* Runs a chunk or a trigger. `input` may be empty if the pipeline has only one. */
AXDSP_MUST_CHECK axdsp_status axdsp_process(axdsp_session *session, const char *input,
                                            const axdsp_chunk *chunk, const axdsp_reply **reply,
                                            axdsp_error *error);

/* The same, with options, which may be NULL. */
AXDSP_MUST_CHECK axdsp_status axdsp_process_with(axdsp_session *session, const char *input,
                                                 const axdsp_chunk *chunk,
                                                 const axdsp_process_options *options,
                                                 const axdsp_reply **reply, axdsp_error *error);

/* Ends a stream. The reply holds the rows that stages had held back, and its notices say what had to be
 * dropped. The stream is then as after a reset that keeps calibration. */
AXDSP_MUST_CHECK axdsp_status axdsp_finish(axdsp_session *session, const char *key, const axdsp_reply **reply,
                                           axdsp_error *error);

/* Applies all of the changes or none. */
AXDSP_MUST_CHECK axdsp_status axdsp_update(axdsp_session *session, const axdsp_stage_update *updates,
                                           size_t count, const axdsp_reply **reply, axdsp_error *error);

/* Clears the state and calibration of a stage, or of all if `stage` is empty. */
AXDSP_MUST_CHECK axdsp_status axdsp_reset(axdsp_session *session, const char *stage, const char *key,
                                          const axdsp_reply **reply, axdsp_error *error);
AXDSP_MUST_CHECK axdsp_status axdsp_reset_with(axdsp_session *session, const char *stage, const char *key,
                                               const axdsp_reset_options *options, const axdsp_reply **reply,
                                               axdsp_error *error);

/* Makes a learner solve for a model from the rows that it has gathered, and use it from the next chunk on.
 * `stage` may be empty if the pipeline has only one learner, and `key` NULL if the session has one stream. */
AXDSP_MUST_CHECK axdsp_status axdsp_fit(axdsp_session *session, const char *stage, const char *key,
                                        const axdsp_reply **reply, axdsp_error *error);

/* The calibration of all stages, as the bytes of a calibration file. Loading takes all of it or none. */
AXDSP_MUST_CHECK axdsp_status axdsp_read_calibration(axdsp_session *session, const char *key,
                                                     axdsp_bytes *calibration, axdsp_error *error);
AXDSP_MUST_CHECK axdsp_status axdsp_load_calibration(axdsp_session *session, const char *key,
                                                     axdsp_bytes calibration, const axdsp_reply **reply,
                                                     axdsp_error *error);

/* The state of one stage. The first pair goes by position, and the second by label. */
AXDSP_MUST_CHECK axdsp_status axdsp_load_state(axdsp_session *session, const char *stage, const char *key,
                                               const axdsp_stage_state *state, const axdsp_reply **reply,
                                               axdsp_error *error);
AXDSP_MUST_CHECK axdsp_status axdsp_read_state(axdsp_session *session, const char *stage, const char *key,
                                               const axdsp_stage_state **state, axdsp_error *error);
AXDSP_MUST_CHECK axdsp_status axdsp_load_labelled_state(axdsp_session *session, const char *stage,
                                                        const char *key, const axdsp_labelled_state *state,
                                                        const axdsp_reply **reply, axdsp_error *error);
AXDSP_MUST_CHECK axdsp_status axdsp_read_labelled_state(axdsp_session *session, const char *stage,
                                                        const char *key, const axdsp_labelled_state **state,
                                                        axdsp_error *error);

/* Saves the whole session, whatever its size. The bytes are a result. */
AXDSP_MUST_CHECK axdsp_status axdsp_snapshot(axdsp_session *session, axdsp_bytes *snapshot,
                                             axdsp_error *error);

/* Renews the idle timeout. With failover, it also moves the session off a server that is stopping. */
AXDSP_MUST_CHECK axdsp_status axdsp_keep_alive(axdsp_session *session, axdsp_error *error);

/* Pipelined calls. A send never waits for the server, and is refused if `window` requests are pending. Each
 * that succeeds is pending until one axdsp_receive gives its reply or its refusal, in order. Requests that
 * were sent after a refused one, and before that was received, do not run: each gives AXDSP_ABORTED.
 * An embedded session does the work within the send. */
AXDSP_MUST_CHECK axdsp_status axdsp_send(axdsp_session *session, const char *input, const axdsp_chunk *chunk,
                                         axdsp_error *error);
AXDSP_MUST_CHECK axdsp_status axdsp_send_update(axdsp_session *session, const axdsp_stage_update *updates,
                                                size_t count, axdsp_error *error);
AXDSP_MUST_CHECK axdsp_status axdsp_send_reset(axdsp_session *session, const char *stage, const char *key,
                                               axdsp_error *error);
AXDSP_MUST_CHECK axdsp_status axdsp_send_with(axdsp_session *session, const char *input,
                                              const axdsp_chunk *chunk, const axdsp_process_options *options,
                                              axdsp_error *error);
AXDSP_MUST_CHECK axdsp_status axdsp_send_reset_with(axdsp_session *session, const char *stage,
                                                    const char *key, const axdsp_reset_options *options,
                                                    axdsp_error *error);
AXDSP_MUST_CHECK axdsp_status axdsp_send_finish(axdsp_session *session, const char *key, axdsp_error *error);
AXDSP_MUST_CHECK axdsp_status axdsp_send_fit(axdsp_session *session, const char *stage, const char *key,
                                             axdsp_error *error);

/* Waits for the oldest pending request. After a failure it is still pending, unless axdsp_pending fell. */
AXDSP_MUST_CHECK axdsp_status axdsp_receive(axdsp_session *session, const axdsp_reply **reply,
                                            axdsp_error *error);

/* Moves data for up to `seconds`, which may be 0. Returns true as soon as axdsp_receive has something to do:
 * a reply has come, or the connection has broken. */
AXDSP_API bool axdsp_wait(axdsp_session *session, double seconds);

AXDSP_API size_t axdsp_pending(const axdsp_session *session);

/* ---- Watching sessions ---- */

typedef struct {
    const char *name, *processor;
    axdsp_names inputs, outputs; /* the signals that it reads and writes */
    bool bypass;
    double compute_seconds; /* its recent mean time for one of the session's chunks */
    double sample_rate;     /* of its first output, as is `width`; 0 while that is unknown */
    size_t width;
} axdsp_stage_summary;

/* May grow. */
typedef struct {
    const char *name; /* empty if it has none */
    axdsp_names inputs;
    size_t stage_count;
    const axdsp_stage_summary *stages;
    size_t output_count;
    const axdsp_pipeline_output *outputs;
    double age, idle; /* since it was opened or restored, and since its last request */
    uint64_t chunks;
    double chunk_rate, load; /* recent chunks a second, and the share of one core that they took */
    const char *layout;      /* of the last chunk, in words */
    double sample_rate;      /* of the last chunk */
    size_t subscribers;
} axdsp_session_summary;

/* May grow. */
typedef struct {
    size_t count;
    const axdsp_session_summary *const *items;
} axdsp_session_list;

/* Describes the caller's session called `name`, or all of them if that is empty. With several replicas, it
 * lists those of all that answer. This and axdsp_subscribe need a server. */
AXDSP_MUST_CHECK axdsp_status axdsp_list_sessions(axdsp_client *client, const char *name,
                                                  const axdsp_session_list **list, axdsp_error *error);

/* A reader of a named session. Like a session, it has a connection of its own and is for one thread. */
typedef struct axdsp_subscription axdsp_subscription;

typedef enum {
    AXDSP_FEED_CHUNKS,
    AXDSP_FEED_REQUESTS, /* for a recorder: the state, and then each request that changed the session */
    AXDSP_FEED_REQUESTS_AND_REPLIES
} axdsp_feed;

typedef struct {
    size_t struct_size;
    /* Runs on the server before the chunks are sent. It has one input and one output, and starts afresh after
     * chunks were dropped. May be NULL. */
    const axdsp_pipeline *pipeline;
    size_t queue_bytes; /* how much may wait to be read; the default is 16 MiB, and the server may cap it */
    axdsp_feed feed;
    char reserved[4]; /* zeros */
} axdsp_subscribe_options;

/* One thing that happened in a session. May grow. */
typedef struct {
    uint64_t sequence; /* of the request */
    uint64_t time;     /* when that ran, in nanoseconds since 1970 */
    uint64_t dropped;  /* the chunks, or in a feed of requests the requests, that were lost just before it */
    bool starts;       /* it is the first from this session, or from a restored one */
    /* Empty, or else "closed", "expired" or "replaced". Later items are of the next session of that name. */
    const char *ended;
    size_t chunk_count;
    const axdsp_chunk *chunks;
    const axdsp_reply *report; /* the request's resets, notices, uncalibrated and so on, without outputs */
    bool has_offset;
    double offset;                /* of the chunk that the request brought, on whichever input */
    const axdsp_trigger *trigger; /* that the request brought, or NULL */
    axdsp_bytes encoded;          /* in a feed of requests: the whole item, as an axdsp.v1.Item */
} axdsp_item;

/* Begins to read the session called `name`, which need not exist yet. `stage` is an output, a stage, an input
 * or a named signal, looked for in that order; empty means the first output. `options` may be NULL. It may be
 * called from several threads at once. */
AXDSP_MUST_CHECK axdsp_status axdsp_subscribe(axdsp_client *client, const char *name, const char *stage,
                                              const axdsp_subscribe_options *options,
                                              axdsp_subscription **subscription, axdsp_error *error);

/* Waits up to `seconds` for the next item, which lasts until the next call. `*item` is NULL if none came.
 * It follows the session to another replica. While no server answers it gives AXDSP_UNAVAILABLE, and may be
 * called again. */
AXDSP_MUST_CHECK axdsp_status axdsp_next_item(axdsp_subscription *subscription, double seconds,
                                              const axdsp_item **item, axdsp_error *error);

/* Whether a session of that name was there when a server last answered. */
AXDSP_API bool axdsp_subscription_is_live(const axdsp_subscription *subscription);

/* Accepts NULL. */
AXDSP_API void axdsp_unsubscribe(axdsp_subscription *subscription);

/* Runs the `request` of an axdsp.v1.Item in a session that was restored from the state before it. An embedded
 * session sets `*digest` to that of its reply, and any other to 0. */
AXDSP_MUST_CHECK axdsp_status axdsp_replay(axdsp_session *session, axdsp_bytes request,
                                           const axdsp_reply **reply, uint64_t *digest, axdsp_error *error);

#ifdef __cplusplus
}
#endif

#endif
