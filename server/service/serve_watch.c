/* The calls that read sessions from outside: list_sessions and subscribe. */
#include <inttypes.h>
#include <math.h>
#include <sodium.h>
#include <string.h>

#include "platform/metrics.h"
#include "service/serve.h"

enum {
    LEAST_ID_BYTES = 16
};

static const double longest_wait = 20;

ax_status ax_serve_list_sessions(ax_server_request *request)
{
    ax_request decoded;
    ax_response response = {.call = AX_CALL_LIST_SESSIONS};
    AX_TRY(ax_server_request_decode(request, &decoded));
    AX_TRY(ax_directory_list(&request->service->directory, request->subject, decoded.session_name,
                             &request->arena, &response.sessions, &request->error));
    return ax_server_request_reply(request, &response);
}

/* Each unary call has a caller of its own, whose end says nothing of the subscriber. */
static const void *asker_of(ax_server_request *request)
{
    if (request->unary != AX_CALL_NONE)
        return request->service;
    request->caller->has_subscribed = true;
    return request->caller;
}

static ax_subscription *begin(ax_server_request *request, const ax_subscribe_request *asked,
                              const uint8_t *key)
{
    ax_service *service = request->service;
    ax_subscription *subscription =
        ax_subscription_new(asked, &service->host, request->subject, &service->budget, &request->transaction);
    if (!subscription)
        return NULL;
    memcpy(subscription->key, key, sizeof subscription->key);
    if (ax_directory_subscribe(&service->directory, subscription, asker_of(request), &request->error) ==
        AX_OK)
        return subscription;
    ax_subscription_release(subscription);
    return NULL;
}

static ax_subscription *begin_with_room(ax_server_request *request, const ax_subscribe_request *asked,
                                        const uint8_t *key)
{
    ax_subscription *subscription = begin(request, asked, key);
    if (subscription || request->error.code != AX_RESOURCE_EXHAUSTED)
        return subscription;
    ax_directory_sweep(&request->service->directory, true);
    return begin(request, asked, key);
}

static ax_status reply_with(ax_server_request *request, ax_subscription *subscription,
                            const ax_letter *letters)
{
    size_t count = 0;
    for (const ax_letter *letter = letters; letter; letter = letter->next)
        count++;
    ax_encoded_item *items = ax_arena_alloc(&request->arena, count, sizeof *items, &request->error);
    if (!items)
        return request->error.code;
    ax_response response = {
        .call = AX_CALL_SUBSCRIBE,
        .subscribe = {subscription->position + (count > 0), count, items, subscription->mailbox.is_live}};
    for (const ax_letter *letter = letters; letter; letter = letter->next)
        *items++ = (ax_encoded_item){{letter->bytes, letter->size}, letter->dropped};
    AX_TRY(ax_server_request_reply(request, &response));
    if (count) {
        subscription->position++;
        subscription->reply = ax_reply_retain(request->encoded);
        ax_metrics_add(AX_METRIC_SUBSCRIPTION_ITEMS, (int64_t)count);
    }
    return AX_OK;
}

/* With the subscription's `reading` held. It leaves the request without a reply if that is to wait. */
static ax_status read_on(ax_server_request *request, ax_subscription *subscription, uint64_t position)
{
    if (subscription->reply && position + 1 == subscription->position) {
        request->encoded = ax_reply_retain(subscription->reply);
        return AX_OK;
    }
    if (position != subscription->position)
        return ax_error_set(&request->error, AX_OUT_OF_RANGE, "bad_position",
                            "the request asks from position %" PRIu64 ", but the subscription is at %" PRIu64,
                            position, subscription->position);
    ax_reply_release(subscription->reply);
    subscription->reply = NULL;
    if (subscription->failure.code != AX_OK)
        return (request->error = subscription->failure).code;
    ax_letter *letters;
    ax_status status = ax_subscription_read(subscription, &letters, &request->error);
    if (status == AX_OK && (letters || ax_clock_now() >= request->held_until))
        status = reply_with(request, subscription, letters);
    if (status != AX_OK) {
        subscription->failure = request->error;
        ax_directory_unsubscribe(&request->service->directory, subscription);
    }
    ax_letters_free(letters);
    return status;
}

static ax_status cancel(ax_server_request *request, ax_subscription *subscription)
{
    if (subscription)
        ax_directory_unsubscribe(&request->service->directory, subscription);
    ax_subscription_release(subscription);
    return ax_server_request_reply(request, &(ax_response){.call = AX_CALL_SUBSCRIBE});
}

/* A request that is held runs again when it is woken. */
ax_status ax_serve_subscribe(ax_server_request *request)
{
    ax_request decoded;
    AX_TRY(ax_server_request_decode(request, &decoded));
    const ax_subscribe_request *asked = &decoded.subscribe;
    if (asked->id.size < LEAST_ID_BYTES)
        return ax_error_set(&request->error, AX_INVALID_ARGUMENT, "bad_subscription_id",
                            "subscription_id has %zu bytes, but must be at least %d random ones",
                            asked->id.size, LEAST_ID_BYTES);
    uint8_t key[AX_SUBSCRIPTION_KEY_BYTES];
    crypto_generichash(key, sizeof key, asked->id.data, asked->id.size, NULL, 0);
    ax_subscription *subscription =
        ax_directory_find(&request->service->directory, request->subject, key, asker_of(request));
    if (asked->cancel)
        return cancel(request, subscription);
    if (!subscription && (asked->position || request->was_held || !*asked->name))
        return ax_error_set(&request->error, AX_NOT_FOUND, "unknown_subscription",
                            "this server has no such subscription; begin one with a name and position 0");
    if (!subscription && !(subscription = begin_with_room(request, asked, key)))
        return request->error.code;
    if (!request->was_held)
        request->held_until = request->arrived + (uint64_t)(fmin(asked->wait, longest_wait) * 1e9);
    pthread_mutex_lock(&subscription->reading);
    ax_status status = read_on(request, subscription, asked->position);
    pthread_mutex_unlock(&subscription->reading);
    if (status == AX_OK && !request->encoded)
        request->holder = subscription;
    else
        ax_subscription_release(subscription);
    return status;
}
