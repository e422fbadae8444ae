/* Makes, reads and writes keys, and wipes the copies that it makes. */
#include "auth/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING
#define BAD_KEY(error, ...) ax_error_set(error, AX_INVALID_ARGUMENT, "bad_key", __VA_ARGS__)

enum {
    MAX_FILE_BYTES = 16384
};

static const struct {
    const char *prefix, *description;
    size_t size;
} kinds[] = {
    [AX_KEY_PUBLIC] = {"k4.public.", "a public key for tokens", crypto_sign_PUBLICKEYBYTES},
    [AX_KEY_SECRET] = {"k4.secret.", "a secret key for tokens", crypto_sign_SECRETKEYBYTES},
    [AX_KEY_LOCAL] = {"k4.local.", "a key for snapshots", crypto_kdf_KEYBYTES},
};

ax_key ax_key_generate(ax_key_kind kind)
{
    ax_key key = {.kind = kind};
    uint8_t public_half[crypto_sign_PUBLICKEYBYTES];
    if (kind == AX_KEY_SECRET)
        crypto_sign_keypair(public_half, key.bytes);
    else
        crypto_kdf_keygen(key.bytes);
    return key;
}

ax_key ax_key_public_half(const ax_key *secret)
{
    ax_key key = {.kind = AX_KEY_PUBLIC};
    crypto_sign_ed25519_sk_to_pk(key.bytes, secret->bytes);
    return key;
}

static bool halves_agree(const ax_key *secret)
{
    uint8_t public_half[crypto_sign_PUBLICKEYBYTES], whole[crypto_sign_SECRETKEYBYTES];
    crypto_sign_seed_keypair(public_half, whole, secret->bytes);
    bool agree = sodium_memcmp(whole, secret->bytes, sizeof whole) == 0;
    sodium_memzero(whole, sizeof whole);
    return agree;
}

/* Messages never quote the line, which may be a secret. */
static ax_status parse_key(const char *line, ax_key_kind wanted, ax_key *key, ax_error *error)
{
    for (ax_key_kind kind = AX_KEY_PUBLIC; kind < AX_COUNT(kinds); kind++) {
        if (strncmp(line, kinds[kind].prefix, strlen(kinds[kind].prefix)) != 0)
            continue;
        if (kind != wanted)
            return BAD_KEY(error, "holds %s, but %s is needed", kinds[kind].description,
                           kinds[wanted].description);
        const char *digits = line + strlen(kinds[kind].prefix);
        size_t size;
        *key = (ax_key){.kind = kind};
        if (sodium_base642bin(key->bytes, sizeof key->bytes, digits, strlen(digits), " \t\r", &size, NULL,
                              BASE64) != 0 ||
            size != kinds[kind].size || (kind == AX_KEY_SECRET && !halves_agree(key)))
            return BAD_KEY(error, "holds a damaged key");
        return AX_OK;
    }
    return BAD_KEY(error, "does not start with \"%s\"; axdsp keygen makes keys", kinds[wanted].prefix);
}

static ax_status parse_lines(char *text, ax_key_kind kind, ax_key_list *list, ax_error *error)
{
    size_t count_before = list->count;
    for (size_t number = 1; text; number++) {
        const char *line = strsep(&text, "\n");
        line += strspn(line, " \t\r");
        if (!*line || *line == '#')
            continue;
        if (list->count == AX_MAX_KEYS)
            return BAD_KEY(error, "there may be %d keys at most", AX_MAX_KEYS);
        if (parse_key(line, kind, &list->keys[list->count], error) != AX_OK)
            return ax_error_prefix(error, "line %zu ", number);
        list->count++;
    }
    return list->count > count_before ? AX_OK : BAD_KEY(error, "holds no key");
}

static ax_status read_keys(int file, ax_key_kind kind, char text[MAX_FILE_BYTES + 1], ax_key_list *list,
                           ax_error *error)
{
    struct stat facts;
    if (file < 0 || fstat(file, &facts) != 0)
        return BAD_KEY(error, "%s", strerror(errno));
    size_t size = 0;
    for (ssize_t count; (count = read(file, text + size, MAX_FILE_BYTES + 1 - size)) != 0; size += count)
        if (count < 0)
            return BAD_KEY(error, "%s", strerror(errno));
    if (size > MAX_FILE_BYTES)
        return BAD_KEY(error, "is larger than %d bytes, so it is no key file", MAX_FILE_BYTES);
    text[size] = '\0';
    AX_TRY(parse_lines(text, kind, list, error));
    if (kind != AX_KEY_PUBLIC && (facts.st_mode & (S_IROTH | S_IWOTH)))
        return BAD_KEY(error, "is open to every user (mode %03o); chmod 600 it", facts.st_mode & 0777);
    return AX_OK;
}

ax_status ax_key_file_read(const char *path, ax_key_kind kind, ax_key_list *list, ax_error *error)
{
    char text[MAX_FILE_BYTES + 1];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ax_status status = read_keys(file, kind, text, list, error);
    if (file >= 0)
        close(file);
    sodium_memzero(text, sizeof text);
    return status == AX_OK ? AX_OK : ax_error_prefix(error, "key file %s: ", path);
}

ax_status ax_key_file_create(const char *path, const ax_key *key, ax_error *error)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, key->kind == AX_KEY_PUBLIC ? 0644 : 0600);
    if (file < 0)
        return ax_error_set(error, errno == EEXIST ? AX_ALREADY_EXISTS : AX_INVALID_ARGUMENT, "key_file",
                            "cannot create %s: %s", path, strerror(errno));
    char line[128];
    size_t size = ax_text_format(line, sizeof line, "%s", kinds[key->kind].prefix);
    size +=
        strlen(sodium_bin2base64(line + size, sizeof line - size, key->bytes, kinds[key->kind].size, BASE64));
    line[size++] = '\n';
    errno = ENOSPC; /* a short write sets none */
    bool is_written = write(file, line, size) == (ssize_t)size && fsync(file) == 0;
    int failure = errno;
    close(file);
    sodium_memzero(line, sizeof line);
    if (is_written)
        return AX_OK;
    unlink(path);
    return ax_error_set(error, AX_INTERNAL, "key_file", "cannot write %s: %s", path, strerror(failure));
}
