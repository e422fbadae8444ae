/* Plain forms of the requests and responses in service.proto, which says what each field means. They own
 * nothing. Decoded text is never NULL unless noted; text to be encoded may be NULL for "". */
#ifndef AX_CODEC_MESSAGES_H
#define AX_CODEC_MESSAGES_H

#include "array/report.h"

typedef struct {
    const void *data; /* not aligned */
    size_t size;
} ax_bytes;

/* Numbered as the fields of StreamRequest and StreamResponse. */
typedef enum {
    AX_CALL_NONE,
    AX_CALL_OPEN,
    AX_CALL_PROCESS,
    AX_CALL_UPDATE,
    AX_CALL_RESET,
    AX_CALL_SNAPSHOT,
    AX_CALL_READ_STATE,
    AX_CALL_LOAD_STATE,
    AX_CALL_PING,
    AX_CALL_CLOSE,
    AX_CALL_CHECK,
    AX_CALL_LIST_PROCESSORS,
    AX_CALL_GET_SERVER_INFO,
    AX_CALL_FINISH,
    AX_CALL_FIT,
    AX_CALL_ERROR, /* only in a response */
    AX_CALL_READ_CALIBRATION,
    AX_CALL_LOAD_CALIBRATION,
    AX_CALL_LIST_SESSIONS,
    AX_CALL_SUBSCRIBE,
    AX_CALL_COUNT,
} ax_call;

/* Whether the call changes a session, and so takes a number and gives an ax_change_response. */
static inline bool ax_call_is_numbered(ax_call call)
{
    return call == AX_CALL_PROCESS || call == AX_CALL_UPDATE || call == AX_CALL_RESET ||
           call == AX_CALL_LOAD_STATE || call == AX_CALL_FINISH || call == AX_CALL_FIT ||
           call == AX_CALL_LOAD_CALIBRATION;
}

typedef struct {
    const char *session_id;
    uint64_t epoch, sequence, acknowledged;
    const char *token;
} ax_header;

typedef struct {
    ax_bytes data;
    uint64_t offset, total_size;
} ax_snapshot_part;

typedef enum {
    AX_OPEN_NEW, /* also when the request names no kind: then the pipeline is empty */
    AX_OPEN_RESUME,
    AX_OPEN_RESTORE,
} ax_open_kind;

/* The numbers of the first few fields of a SessionOptions that this release does not know. Only for decoding.
 */
typedef struct {
    size_t count;
    uint32_t fields[8];
} ax_unknown_options;

typedef struct {
    ax_bytes open_id;
    ax_open_kind kind;
    ax_pipeline pipeline;
    ax_snapshot_part restore;
    ax_session_options options;
    ax_unknown_options unknown_options;
} ax_open_request;

typedef struct {
    size_t count;
    const ax_stage_update *updates;
} ax_update_request;

typedef struct {
    const char *input;
    ax_chunk chunk;           /* as sent, with a frozen layout */
    ax_update_request update; /* takes effect together with the chunk */
} ax_process_request;

/* A request about a stage, a stream or both. */
typedef struct {
    const char *stage;
    const char *key;       /* NULL if unset */
    ax_stage_state state;  /* of load_state */
    bool keep_calibration; /* of reset */
    ax_bytes calibration;  /* of load_calibration */
} ax_stage_request;

typedef struct {
    uint64_t offset, snapshot_id;
} ax_snapshot_request;

typedef struct {
    ax_pipeline pipeline;
    size_t input_count;
    const ax_named_layout *inputs; /* chunk dimensions are guessed from the options */
    ax_session_options options;
    ax_unknown_options unknown_options;
} ax_check_request;

typedef enum {
    AX_FEED_CHUNKS,
    AX_FEED_REQUESTS,
    AX_FEED_REQUESTS_AND_REPLIES,
} ax_feed_kind;

typedef struct {
    ax_bytes id;
    uint64_t position;
    double wait;
    bool cancel;
    const char *name, *stage;
    bool has_pipeline;
    ax_pipeline pipeline;
    uint64_t queue_bytes;
    bool layout_ids;
    ax_feed_kind feed;
    uint64_t after_sequence;
} ax_subscribe_request;

typedef struct {
    ax_call call;
    ax_header header;
    union {
        ax_open_request open;
        ax_process_request process;
        ax_update_request update;
        ax_stage_request stage; /* of reset, finish, fit, and reading or loading state or calibration */
        ax_snapshot_request snapshot;
        ax_check_request check;
        const char *processor_name; /* of list_processors */
        const char *session_name;   /* of list_sessions */
        ax_subscribe_request subscribe;
    };
} ax_request;

typedef struct {
    const char *session_id;
    uint64_t epoch, next_sequence;
    ax_session_options options;
    ax_names inputs, outputs, stages;
    size_t output_layout_count;
    const ax_named_layout *output_layouts;
    size_t notice_count;
    const ax_notice *notices;
    const char *numerics_id;
    uint64_t max_message_bytes;
    uint32_t max_layout_id;
} ax_open_response;

/* The response to a numbered request. Only those to process and finish have outputs. */
typedef struct {
    uint64_t sequence, compute_nanos;
    ax_report report;
    ax_fit_result fit; /* of fit */
} ax_change_response;

typedef struct {
    ax_snapshot_part part;
    uint64_t snapshot_id, next_sequence;
} ax_snapshot_response;

typedef struct {
    uint64_t next_sequence;
    bool draining;
} ax_ping_response;

typedef struct {
    size_t count;
    const ax_processor_info *items;
} ax_processor_list;

typedef struct {
    const char *version, *numerics_id, *simd;
    uint32_t workers;
    ax_map limits;
    ax_names calls, options;
} ax_server_info;

typedef struct {
    ax_stage_spec spec; /* without settings */
    double compute_seconds, sample_rate;
    size_t width;
} ax_listed_stage;

typedef struct {
    const char *name;
    ax_names inputs;
    size_t stage_count;
    const ax_listed_stage *stages;
    size_t output_count;
    const ax_output_spec *outputs;
    double age, idle;
    uint64_t chunks;
    double chunk_rate, load;
    const char *layout;
    double sample_rate;
    uint32_t subscribers;
} ax_listed_session;

typedef struct {
    size_t count;
    const ax_listed_session *items;
} ax_session_list;

/* An Item, which passes through a response as bytes. */
typedef struct {
    ax_bytes bytes;
    uint64_t dropped; /* to be written: unless 0, it takes the place of the item's own */
} ax_encoded_item;

typedef struct {
    uint64_t position;
    size_t count;
    const ax_encoded_item *items;
    bool live;
} ax_subscribe_response;

typedef struct {
    ax_status code;
    const char *reason, *message;
    uint64_t next_sequence, sequence;
} ax_error_response;

typedef struct {
    ax_call call;
    union {
        ax_open_response open;
        ax_change_response change; /* of a numbered request */
        ax_snapshot_response snapshot;
        ax_stage_state state; /* of read_state */
        ax_bytes calibration; /* of read_calibration */
        ax_ping_response ping;
        ax_check_report check;
        ax_processor_list processors;
        ax_server_info server_info;
        ax_session_list sessions;
        ax_subscribe_response subscribe;
        ax_error_response error;
    };
} ax_response;

#endif
