/* Reads and writes URLs. */
#include "link/url.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#include "base/text.h"

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static ax_status refuse(const char *whole, const char *why, ax_error *error)
{
    return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_address", "the address \"%.300s\" %s", whole, why);
}

static ax_status read_host_and_port(const char *whole, const char *text, ax_url_use use, ax_url *url,
                                    ax_error *error)
{
    const char *colon = strrchr(text, ':');
    size_t length = colon ? (size_t)(colon - text) : 0;
    if (length == 0 || length >= sizeof url->host || strpbrk(text, "/?#@"))
        return refuse(whole, "needs HOST:PORT", error);
    size_t digits = strspn(colon + 1, "0123456789");
    long port = digits == 0 || colon[1 + digits] ? -1 : strtol(colon + 1, NULL, 10);
    if (use == AX_URL_TO_DIAL && (port < 1 || port > UINT16_MAX))
        return refuse(whole, "needs a port from 1 to 65535", error);
    if (port < 0 || port > UINT16_MAX)
        return refuse(whole, "needs a port from 0 to 65535", error);
    url->port = (uint16_t)port;
    size_t bracket = length > 2 && text[0] == '[' && colon[-1] == ']';
    memcpy(url->host, text + bracket, length - 2 * bracket);
    return AX_OK;
}

ax_status ax_url_parse_host_and_port(const char *text, ax_url_use use, ax_url *url, ax_error *error)
{
    *url = (ax_url){0};
    return read_host_and_port(text, text, use, url, error);
}

ax_status ax_url_parse(const char *text, ax_url_use use, ax_url *url, ax_error *error)
{
    const char *path = after(text, "ipc://"), *encrypted = after(text, "tls+tcp://");
    *url = (ax_url){.is_ipc = path != NULL, .is_tls = encrypted != NULL};
    if (path) {
        if (!*path || strlen(path) >= sizeof((struct sockaddr_un){0}.sun_path))
            return refuse(text, "needs a path of 1 to 107 bytes", error);
        memcpy(url->host, path, strlen(path) + 1);
        return AX_OK;
    }
    const char *rest = encrypted ? encrypted : after(text, "tcp://");
    if (!rest)
        return refuse(text, "must start with tcp://, tls+tcp:// or ipc://", error);
    return read_host_and_port(text, rest, use, url, error);
}

bool ax_url_is_local(const ax_url *url)
{
    struct in_addr version4;
    struct in6_addr version6;
    return url->is_ipc || strcmp(url->host, "localhost") == 0 ||
           (inet_pton(AF_INET, url->host, &version4) == 1 &&
            ntohl(version4.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, url->host, &version6) == 1 && IN6_IS_ADDR_LOOPBACK(&version6));
}

ax_url_text ax_url_format(const ax_url *url, const char *scheme)
{
    ax_url_text formatted;
    bool needs_brackets = strchr(url->host, ':') != NULL;
    if (!scheme)
        scheme = url->is_tls ? "tls+tcp" : "tcp";
    if (url->is_ipc)
        ax_text_format(formatted.text, sizeof formatted.text, "ipc://%s", url->host);
    else
        ax_text_format(formatted.text, sizeof formatted.text, "%s://%s%s%s:%u", scheme,
                       needs_brackets ? "[" : "", url->host, needs_brackets ? "]" : "", url->port);
    return formatted;
}
