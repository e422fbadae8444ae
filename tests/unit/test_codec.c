/* What the codec promises beyond its bytes, which tests/system/c_client checks against Google's protobuf. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "codec/codec.h"
#include "codec/layout_codec.h"
#include "codec/value_codec.h"

#define OK(call)                                                                                             \
    do {                                                                                                     \
        if ((call) != AX_OK)                                                                                 \
            fail_msg("%s", error.message);                                                                   \
    } while (0)

static ax_budget budget = {.name = "the test", .limit = SIZE_MAX};
static ax_error error;
static ax_arena arena = {.budget = &budget};
static ax_transaction transaction = {.arena = &arena, .error = &error};
static ax_layout_table sent = {.budget = &budget}, received = {.budget = &budget};
static const ax_encoder encoder = {&transaction, &sent};
static const ax_decoder decoder = {&transaction, &budget, &received};
static float samples[30][2];

static int clean_up(void **unused)
{
    (void)unused;
    ax_transaction_commit(&transaction);
    ax_layout_table_clear(&sent);
    ax_layout_table_clear(&received);
    ax_arena_free(&arena);
    return budget.used != 0;
}

static void release(void *layout)
{
    ax_layout_release(layout);
}

/* It lasts until the next commit. */
static const ax_layout *layout_with(const char *key, const char *label)
{
    const char *labels[] = {label, "other"};
    ax_axis channels = ax_coordinate_axis(ax_coords_list(&arena, "ch", "", AX_TEXT, labels, 2, &error));
    ax_layout draft = {.key = key,
                       .dtype = AX_F32,
                       .rank = 2,
                       .dims = {{"time", 0, ax_linear_axis("s", 0.1, 0)}, {"ch", 2, channels}}};
    const ax_layout *layout = NULL;
    OK(ax_layout_freeze(&draft, &budget, &layout, &error));
    OK(ax_transaction_on_commit(&transaction, release, (void *)layout));
    return layout;
}

static ax_request request_for(const ax_layout *layout)
{
    return (ax_request){AX_CALL_PROCESS, .process.chunk = {layout, 30, 0.5, samples}};
}

static ax_bytes join(const ax_encoded *first, const ax_encoded *second)
{
    char *bytes = ax_arena_alloc(&arena, first->size + second->size, 1, &error);
    assert_non_null(bytes);
    ax_encoded_copy(first, bytes);
    ax_encoded_copy(second, bytes + first->size);
    return (ax_bytes){bytes, first->size + second->size};
}

static ax_bytes encode(const ax_encoder *with, ax_request request)
{
    ax_encoded encoded;
    OK(ax_request_encode(with, &request, AX_STREAMED, &encoded));
    return join(&encoded, &(ax_encoded){0});
}

static ax_envelope open_envelope(ax_bytes message)
{
    ax_envelope envelope;
    OK(ax_envelope_decode(message, AX_CALL_NONE, &arena, &envelope, &error));
    return envelope;
}

static ax_chunk decode(ax_bytes message)
{
    ax_envelope envelope = open_envelope(message);
    ax_request request;
    OK(ax_request_decode(&decoder, &envelope, &request));
    return request.process.chunk;
}

static uint64_t digest_of(ax_request request)
{
    ax_envelope envelope = open_envelope(encode(&(ax_encoder){&transaction}, request));
    return ax_envelope_digest(&envelope, XXH3_64bits);
}

static uint32_t assign(ax_layout_table *table, const ax_layout *layout)
{
    ax_named_layout entry = {"output", layout};
    bool is_new;
    OK(ax_layout_table_assign(table, &transaction, &entry, &is_new));
    return entry.layout_id;
}

static void a_layout_travels_once_and_the_payload_is_not_copied(void **unused)
{
    (void)unused;
    ax_request request = request_for(layout_with("", "a"));
    ax_bytes first = encode(&encoder, request), second = encode(&encoder, request);
    assert_true(second.size < sizeof samples + 32 && first.size > second.size + 32);
    const ax_layout *layout = decode(first).layout;
    ax_chunk chunk = decode(second);
    assert_ptr_equal(chunk.layout, layout);
    assert_ptr_equal(chunk.data, (const char *)second.data + second.size - sizeof samples);
}

static void repeated_layouts_and_axes_are_not_decoded_again(void **unused)
{
    (void)unused;
    const ax_encoder plain = {&transaction};
    const ax_layout *first = decode(encode(&plain, request_for(layout_with("x", "a")))).layout;
    const ax_layout *relabelled = decode(encode(&plain, request_for(layout_with("x", "b")))).layout;
    const ax_layout *rekeyed = decode(encode(&plain, request_for(layout_with("y", "a")))).layout;
    assert_ptr_equal(decode(encode(&plain, request_for(first))).layout, first);
    assert_ptr_equal(rekeyed->dims[1].axis.coords, first->dims[1].axis.coords);
    assert_true(relabelled->hash != first->hash && rekeyed->hash != first->hash);
}

static void a_head_completes_a_bare_request(void **unused)
{
    (void)unused;
    const ax_encoder plain = {&transaction};
    ax_request request = request_for(layout_with("", "a"));
    ax_encoded head, content;
    OK(ax_request_encode(&plain, &request, AX_BARE, &content));
    request.header = (ax_header){"id", 2, 300, 299, "token"};
    OK(ax_request_encode_head(&plain, request.call, &request.header, content.size, &head));
    ax_bytes joined = join(&head, &content), whole = encode(&plain, request);
    assert_int_equal(joined.size, whole.size);
    assert_memory_equal(joined.data, whole.data, whole.size);
}

static void the_digest_covers_all_but_the_header(void **unused)
{
    (void)unused;
    ax_request request = request_for(layout_with("", "a"));
    uint64_t digest = digest_of(request);
    request.header = (ax_header){"id", 2, 3, 1, "token"};
    assert_true(digest_of(request) == digest);
    samples[29][1]++;
    assert_true(digest_of(request) != digest);
    assert_true(digest_of((ax_request){AX_CALL_RESET}) != digest_of((ax_request){AX_CALL_UPDATE}));
}

static void a_message_over_the_limit_binds_no_id(void **unused)
{
    (void)unused;
    const ax_layout *layout = ax_layout_retain(layout_with("", "a"));
    ax_transaction_commit(&transaction);
    ax_request request = request_for(layout);
    size_t size = encode(&encoder, request).size;
    ax_transaction_rollback(&transaction);
    ax_encoded encoded;
    assert_int_equal(
        ax_request_encode(&(ax_encoder){&transaction, &sent, size - 1}, &request, AX_STREAMED, &encoded),
        AX_RESOURCE_EXHAUSTED);
    ax_transaction_rollback(&transaction);
    assert_null(ax_layout_table_find(&sent, 1));
    assert_int_equal(encode(&(ax_encoder){&transaction, &sent, size}, request).size, size);
    ax_layout_release(layout);
}

static void ids_wrap_around_and_a_restored_table_assigns_the_same(void **unused)
{
    (void)unused;
    const ax_named_layout *entries;
    size_t count;
    for (int i = 0; i < 3 * AX_MAX_LAYOUT_ID; i++) {
        char key[16], label[16];
        snprintf(key, sizeof key, "%d", i % 3);
        snprintf(label, sizeof label, "%d", i);
        OK(ax_layout_table_list(&sent, &arena, &entries, &count, &error));
        assert_in_range(count, 0, 3);
        for (size_t j = 0; j < count; j++)
            OK(ax_layout_table_bind(&received, &transaction, &entries[j]));
        const ax_layout *layout = layout_with(key, label);
        assert_int_equal(assign(&sent, layout), i % AX_MAX_LAYOUT_ID + 1);
        assert_int_equal(assign(&received, layout_with(key, label)), assign(&sent, layout));
        ax_transaction_commit(&transaction);
        ax_layout_table_clear(&received);
    }
}

static void traits_give_a_layout_back_exactly(void **unused)
{
    (void)unused;
    ax_layout draft = *layout_with("", "a");
    draft.form = AX_FORM_SPARSE;
    draft.chunk_dim_guessed = draft.dims[1].streams = true;
    const ax_layout *layout = &draft, *decoded;
    ax_encoded encoded;
    OK(ax_encode(&encoder, &ax_layout_type, &layout, &encoded));
    OK(ax_layout_decode(&decoder, join(&encoded, &(ax_encoded){0}), ax_layout_traits(layout), &decoded));
    assert_true(ax_layout_equal(decoded, layout));
}

static void memory_stays_in_step_with_the_message(void **unused)
{
    (void)unused;
    static const ax_value nones[100000];
    ax_value list = {AX_VALUE_LIST, .list = {AX_COUNT(nones), nones}};
    ax_encoded encoded;
    OK(ax_encode(&encoder, &ax_value_type, &list, &encoded));
    ax_bytes message = join(&encoded, &(ax_encoded){0});
    size_t before = budget.used;
    OK(ax_decode(&decoder, &ax_value_type, message, &list));
    assert_int_equal(list.list.count, AX_COUNT(nones));
    assert_in_range(budget.used - before, 1, 13 * message.size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_layout_travels_once_and_the_payload_is_not_copied, clean_up),
        cmocka_unit_test_teardown(repeated_layouts_and_axes_are_not_decoded_again, clean_up),
        cmocka_unit_test_teardown(a_head_completes_a_bare_request, clean_up),
        cmocka_unit_test_teardown(the_digest_covers_all_but_the_header, clean_up),
        cmocka_unit_test_teardown(a_message_over_the_limit_binds_no_id, clean_up),
        cmocka_unit_test_teardown(ids_wrap_around_and_a_restored_table_assigns_the_same, clean_up),
        cmocka_unit_test_teardown(traits_give_a_layout_back_exactly, clean_up),
        cmocka_unit_test_teardown(memory_stays_in_step_with_the_message, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
