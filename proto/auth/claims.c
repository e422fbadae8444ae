/* Claims as JSON, with times as RFC 3339 text. */
#include "auth/claims.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

#define LAST_TIME 253402300799.0 /* the end of the year 9999 */

typedef struct {
    char text[32];
} time_text;

static time_text format_time(double seconds)
{
    time_text result = {""};
    time_t whole = (time_t)floor(seconds);
    struct tm parts;
    if (gmtime_r(&whole, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return result;
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Moves past text of the pattern's form, and stores the number that each run of # stands for. */
static bool scan(const char **text, const char *pattern, int *numbers)
{
    for (int number = 0; *pattern; pattern++, ++*text) {
        if (*pattern == '#' ? !is_digit(**text) : **text != *pattern)
            return false;
        number = *pattern == '#' ? 10 * number + (**text - '0') : 0;
        if (*pattern == '#' && pattern[1] != '#')
            *numbers++ = number;
    }
    return true;
}

static bool parse_zone(const char *text, int *seconds_ahead)
{
    int zone[2] = {0};
    char sign = *text++;
    if (sign != 'Z' && !((sign == '+' || sign == '-') && scan(&text, "##:##", zone)))
        return false;
    *seconds_ahead = (sign == '-' ? -60 : 60) * (60 * zone[0] + zone[1]);
    return !*text && zone[0] < 24 && zone[1] < 60;
}

static bool parse_time(const char *text, double *seconds)
{
    int fields[6], seconds_ahead;
    if (!text || !scan(&text, "####-##-##T##:##:##", fields))
        return false;
    double fraction = 0, place = 1;
    if (text[0] == '.' && is_digit(text[1]))
        for (text++; is_digit(*text); text++)
            fraction += (*text - '0') * (place /= 10);
    struct tm parts = {.tm_year = fields[0] - 1900,
                       .tm_mon = fields[1] - 1,
                       .tm_mday = fields[2],
                       .tm_hour = fields[3],
                       .tm_min = fields[4]};
    time_t minute = timegm(&parts);
    /* timegm carries a field that is out of range into the next one. */
    bool is_real = parts.tm_mon == fields[1] - 1 && parts.tm_mday == fields[2] && parts.tm_hour == fields[3];
    if (!is_real || fields[5] > 60 || !parse_zone(text, &seconds_ahead))
        return false;
    *seconds = (double)minute + fields[5] + fraction - seconds_ahead;
    return true;
}

double ax_claims_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool is_name(const char *text)
{
    return text && *text && strlen(text) <= AX_MAX_CLAIM_BYTES && ax_text_is_valid(text, strlen(text));
}

ax_status ax_claims_write(const char *subject, const char *audience, double lifetime, ax_token_text *message,
                          ax_error *error)
{
    double now = ax_claims_now(), expiry = ceil(now + lifetime);
    if (!is_name(subject) || !is_name(audience))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "token_claims",
                            "the %s must be 1 to %d bytes of UTF-8",
                            is_name(subject) ? "audience" : "subject", AX_MAX_CLAIM_BYTES);
    if (!(lifetime > 0 && expiry <= LAST_TIME))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "token_claims",
                            "the lifetime must be above 0, and end before the year 10000");
    json_t *claims = json_pack("{ss ss ss ss}", "sub", subject, "aud", audience, "iat", format_time(now).text,
                               "exp", format_time(expiry).text);
    message->size = claims ? json_dumpb(claims, message->bytes, AX_MAX_TOKEN_BYTES, JSON_COMPACT) : 0;
    json_decref(claims);
    if (message->size == 0 || message->size > AX_MAX_TOKEN_BYTES)
        return ax_error_no_memory(error);
    message->bytes[message->size] = '\0';
    return AX_OK;
}

static ax_status read_name(const json_t *object, const char *claim, char *name, ax_error *error)
{
    const char *text = json_string_value(json_object_get(object, claim));
    if (!is_name(text))
        return ax_error_set(error, AX_UNAUTHENTICATED, "token_claims",
                            "the token needs \"%s\", as text of 1 to %d bytes", claim, AX_MAX_CLAIM_BYTES);
    memcpy(name, text, strlen(text) + 1);
    return AX_OK;
}

static ax_status read_time(const json_t *object, const char *claim, double *seconds, ax_error *error)
{
    if (parse_time(json_string_value(json_object_get(object, claim)), seconds))
        return AX_OK;
    return ax_error_set(error, AX_UNAUTHENTICATED, "token_claims",
                        "the token needs \"%s\", as a time such as 2030-01-01T00:00:00Z", claim);
}

static ax_status read_object(const json_t *object, ax_claims *claims, ax_error *error)
{
    if (!json_is_object(object))
        return ax_error_set(error, AX_UNAUTHENTICATED, "token_claims",
                            "the token's message is not a JSON object with distinct names");
    AX_TRY(read_name(object, "sub", claims->subject, error));
    AX_TRY(read_name(object, "aud", claims->audience, error));
    AX_TRY(read_time(object, "exp", &claims->expiry, error));
    claims->not_before = -INFINITY;
    return json_object_get(object, "nbf") ? read_time(object, "nbf", &claims->not_before, error) : AX_OK;
}

ax_status ax_claims_read(const char *message, size_t size, ax_claims *claims, ax_error *error)
{
    errno = 0;
    json_t *object = json_loadb(message, size, JSON_REJECT_DUPLICATES, NULL);
    /* Jansson reports a failed allocation as bad syntax, or drops a character and goes on. */
    ax_status status = errno == ENOMEM ? ax_error_no_memory(error) : read_object(object, claims, error);
    json_decref(object);
    return status;
}

ax_status ax_claims_check(const ax_claims *claims, const char *audience, double now, ax_error *error)
{
    if (strcmp(claims->audience, audience) != 0)
        return ax_error_set(error, AX_UNAUTHENTICATED, "token_audience",
                            "the token is for the audience \"%s\", but this server is \"%s\"",
                            claims->audience, audience);
    if (now >= claims->expiry)
        return ax_error_set(error, AX_UNAUTHENTICATED, "token_expired",
                            "the token expired at %s; send the request again with a new one",
                            format_time(claims->expiry).text);
    if (now < claims->not_before)
        return ax_error_set(error, AX_UNAUTHENTICATED, "token_not_yet_valid",
                            "the token is not valid before %s", format_time(claims->not_before).text);
    return AX_OK;
}
