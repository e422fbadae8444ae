/* Answers questions about the schema from the descriptors that protoc made at build time. */
#include "fronts/grpc/reflection.h"

#include <string.h>

#include "base/text.h"
#include "fronts/grpc/descriptors.h"
#include "fronts/grpc/protobuf.h"

static const ax_link_part descriptor_set = {descriptor_bytes, sizeof descriptor_bytes};

/* Fields of reflection.proto.in. A response's own fields start at FIRST. */
enum {
    HOST = 1,
    ASK_FILE = 3,
    ASK_SYMBOL = 4,
    ASK_EXTENSION = 5,
    ASK_EXTENSION_NUMBERS = 6,
    ASK_SERVICES = 7,

    ORIGINAL_REQUEST = 2,
    GIVE_FILES = 4,
    GIVE_EXTENSION_NUMBERS = 5,
    GIVE_SERVICES = 6,
    GIVE_ERROR = 7,

    FIRST = 1,
    ERROR_MESSAGE = 2,
};

/* Fields of protobuf's descriptor.proto. */
enum {
    SET_FILE = 1,
    NAME = 1,
    FILE_PACKAGE = 2,
    FILE_DEPENDENCY = 3,
    FILE_SERVICE = 6,
};

typedef enum {
    NOTHING,
    IN_FILE,
    IN_MESSAGE,
    IN_SERVICE,
    IN_LEAF,
} declaration_kind;

/* For each kind of declaration, the fields that hold further ones. */
static const declaration_kind members[IN_LEAF + 1][9] = {
    [IN_FILE] = {[4] = IN_MESSAGE, [5] = IN_LEAF, [FILE_SERVICE] = IN_SERVICE},
    [IN_MESSAGE] = {[2] = IN_LEAF, [3] = IN_MESSAGE, [4] = IN_LEAF, [8] = IN_LEAF},
    [IN_SERVICE] = {[2] = IN_LEAF},
};

static bool declares(ax_link_part declaration, declaration_kind kind, ax_link_part symbol)
{
    ax_link_part name = ax_protobuf_find(declaration, kind == IN_FILE ? FILE_PACKAGE : NAME);
    if (symbol.size <= name.size)
        return kind != IN_FILE && ax_parts_are_equal(symbol, name);
    if (memcmp(symbol.bytes, name.bytes, name.size) != 0 || symbol.bytes[name.size] != '.')
        return false;
    ax_link_part rest = {symbol.bytes + name.size + 1, symbol.size - name.size - 1};
    for (ax_protobuf_reader member = {.rest = declaration}; ax_protobuf_next(&member);) {
        declaration_kind inner =
            member.number < AX_COUNT(members[0]) ? members[kind][member.number] : NOTHING;
        if (inner != NOTHING && declares(member.value, inner, rest))
            return true;
    }
    return false;
}

/* Empty if there is none. */
static ax_link_part find_file(ax_link_part name, bool is_symbol)
{
    for (ax_protobuf_reader file = {.rest = descriptor_set}; ax_protobuf_next_numbered(&file, SET_FILE);) {
        if (is_symbol ? declares(file.value, IN_FILE, name)
                      : ax_parts_are_equal(name, ax_protobuf_find(file.value, NAME)))
            return file.value;
    }
    return (ax_link_part){0};
}

/* Adds a file and all that it imports, each once. */
static ax_status add_file(ax_byte_queue *answer, ax_link_part file, ax_error *error)
{
    for (ax_protobuf_reader added = {.rest = {answer->bytes, answer->size}}; ax_protobuf_next(&added);) {
        if (ax_parts_are_equal(added.value, file))
            return AX_OK;
    }
    AX_TRY(ax_protobuf_put_bytes(answer, FIRST, file, error));
    for (ax_protobuf_reader import = {.rest = file}; ax_protobuf_next_numbered(&import, FILE_DEPENDENCY);)
        AX_TRY(add_file(answer, find_file(import.value, false), error));
    return AX_OK;
}

static ax_status add_service(ax_byte_queue *answer, ax_link_part package, ax_link_part name, ax_error *error)
{
    char full_name[128];
    ax_text_format(full_name, sizeof full_name, "%.*s.%.*s", (int)package.size, package.bytes, (int)name.size,
                   name.bytes);
    ax_byte_queue service = {.budget = answer->budget};
    ax_status status = ax_protobuf_put_bytes(&service, FIRST, ax_part_of_text(full_name), error);
    if (status == AX_OK)
        status = ax_protobuf_put_bytes(answer, FIRST, (ax_link_part){service.bytes, service.size}, error);
    ax_byte_queue_free(&service);
    return status;
}

static ax_status add_services(ax_byte_queue *answer, ax_error *error)
{
    for (ax_protobuf_reader file = {.rest = descriptor_set}; ax_protobuf_next_numbered(&file, SET_FILE);) {
        for (ax_protobuf_reader service = {.rest = file.value};
             ax_protobuf_next_numbered(&service, FILE_SERVICE);)
            AX_TRY(add_service(answer, ax_protobuf_find(file.value, FILE_PACKAGE),
                               ax_protobuf_find(service.value, NAME), error));
    }
    return AX_OK;
}

/* Fills `answer`, and gives the field of the response that it belongs in. */
static ax_status answer_question(uint32_t question, ax_link_part name, ax_byte_queue *answer, uint32_t *field,
                                 ax_error *error)
{
    if (question == ASK_SERVICES) {
        *field = GIVE_SERVICES;
        return add_services(answer, error);
    }
    ax_link_part file = question == ASK_EXTENSION ? (ax_link_part){0} : find_file(name, question != ASK_FILE);
    if (file.size == 0) {
        *field = GIVE_ERROR;
        AX_TRY(ax_protobuf_put_number(answer, FIRST, AX_NOT_FOUND, error));
        return ax_protobuf_put_bytes(answer, ERROR_MESSAGE,
                                     ax_part_of_text("the schema declares no such thing"), error);
    }
    /* The schema has no extensions. */
    *field = question == ASK_EXTENSION_NUMBERS ? GIVE_EXTENSION_NUMBERS : GIVE_FILES;
    return question == ASK_EXTENSION_NUMBERS ? ax_protobuf_put_bytes(answer, FIRST, name, error)
                                             : add_file(answer, file, error);
}

ax_status ax_reflection_answer(ax_conversation *conversation, ax_link_part request, ax_byte_queue *reply,
                               ax_error *error)
{
    AX_TRY(ax_caller_check(conversation->caller, error));
    AX_TRY(ax_protobuf_check_message(request, error));
    ax_protobuf_reader question = {0};
    for (ax_protobuf_reader each = {.rest = request}; ax_protobuf_next(&each);) {
        if (each.number >= ASK_FILE && each.number <= ASK_SERVICES)
            question = each;
    }
    if (question.number == 0)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_message", "the reflection request asks nothing");
    AX_TRY(ax_protobuf_put_bytes(reply, HOST, ax_protobuf_find(request, HOST), error));
    AX_TRY(ax_protobuf_put_bytes(reply, ORIGINAL_REQUEST, request, error));

    ax_byte_queue answer = {.budget = reply->budget};
    uint32_t field;
    ax_status status = answer_question(question.number, question.value, &answer, &field, error);
    if (status == AX_OK)
        status = ax_protobuf_put_bytes(reply, field, (ax_link_part){answer.bytes, answer.size}, error);
    ax_byte_queue_free(&answer);
    return status;
}
