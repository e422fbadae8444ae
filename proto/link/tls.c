/* Runs OpenSSL on a BIO that reads the caller's bytes in place and writes to the caller's sink. */
#include "link/tls.h"

#include <stdlib.h>
#include <string.h>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

/* HTTP/2 over TLS 1.2 allows only ephemeral keys and authenticated encryption. */
static const char tls12_ciphers[] = "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20";
static const char tls13_ciphers[] =
    "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";

struct ax_tls_context {
    SSL_CTX *ssl;
};

struct ax_tls {
    SSL *ssl;
    BIO_METHOD *method;
    ax_tls_sink *sink;
    void *owner;
    bool peer_has_closed;

    /* These hold during one call. */
    ax_tls_input *input;
    ax_error *error;
    ax_status sink_status;
};

/* The first cause in this thread's OpenSSL error queue, which it empties. */
static const char *take_cause(void)
{
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    if (ERR_GET_LIB(code) == ERR_LIB_SYS)
        return strerror(ERR_GET_REASON(code));
    const char *cause = ERR_reason_error_string(code);
    return cause ? cause : "unknown cause";
}

static ax_status bad_file(ax_error *error, const char *role, const char *path)
{
    return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_tls_file", "cannot use %s as the TLS %s: %s", path,
                        role, take_cause());
}

/* OpenSSL would otherwise ask at the terminal, and a reload would hang. */
static int refuse_passphrase(char *buffer, int size, int writing, void *unused)
{
    (void)buffer, (void)size, (void)writing, (void)unused;
    return -1;
}

static ax_status load_files(SSL_CTX *ssl, const ax_tls_files *files, ax_error *error)
{
    if (!files->certificate != !files->key)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_tls_file",
                            "a TLS certificate and its key must be given together");
    SSL_CTX_set_default_passwd_cb(ssl, refuse_passphrase);
    if (files->certificate && SSL_CTX_use_certificate_chain_file(ssl, files->certificate) != 1)
        return bad_file(error, "certificate", files->certificate);
    if (files->key && (SSL_CTX_use_PrivateKey_file(ssl, files->key, SSL_FILETYPE_PEM) != 1 ||
                       SSL_CTX_check_private_key(ssl) != 1))
        return bad_file(error, "key", files->key);
    if (files->authority && SSL_CTX_load_verify_locations(ssl, files->authority, NULL) != 1)
        return bad_file(error, "authority", files->authority);
    return AX_OK;
}

static ax_tls_context *new_context(const SSL_METHOD *method, const ax_tls_files *files, ax_error *error)
{
    ERR_clear_error();
    ax_tls_context *context = calloc(1, sizeof *context);
    if (context)
        context->ssl = SSL_CTX_new(method);
    if (!context || !context->ssl || !SSL_CTX_set_min_proto_version(context->ssl, TLS1_2_VERSION) ||
        !SSL_CTX_set_cipher_list(context->ssl, tls12_ciphers) ||
        !SSL_CTX_set_ciphersuites(context->ssl, tls13_ciphers)) {
        ax_error_no_memory(error);
    } else if (load_files(context->ssl, files, error) == AX_OK) {
        SSL_CTX_set_options(context->ssl, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
        return context;
    }
    ax_tls_context_free(context);
    return NULL;
}

/* gRPC clients insist on h2. nng clients offer nothing, and then this is not called. */
static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offered, unsigned int offered_size, void *unused)
{
    (void)ssl, (void)unused;
    for (unsigned int at = 0; at + 3 <= offered_size; at += 1U + offered[at]) {
        if (memcmp(offered + at, "\2h2", 3) == 0) {
            *chosen = offered + at + 1;
            *chosen_size = 2;
            return SSL_TLSEXT_ERR_OK;
        }
    }
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

ax_tls_context *ax_tls_server_context(const ax_tls_files *files, ax_error *error)
{
    if (!files->certificate) {
        ax_error_set(error, AX_INVALID_ARGUMENT, "bad_tls_file",
                     "a TLS server needs a certificate and a key");
        return NULL;
    }
    ax_tls_context *context = new_context(TLS_server_method(), files, error);
    if (!context)
        return NULL;
    SSL_CTX_set_alpn_select_cb(context->ssl, choose_protocol, NULL);
    /* Connections are long, so resumption would save little, and it would skip the certificate check. */
    SSL_CTX_set_session_cache_mode(context->ssl, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context->ssl, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context->ssl, 0);
    if (files->authority)
        SSL_CTX_set_verify(context->ssl, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    return context;
}

ax_tls_context *ax_tls_client_context(const ax_tls_files *files, ax_error *error)
{
    ax_tls_context *context = new_context(TLS_client_method(), files, error);
    if (!context)
        return NULL;
    SSL_CTX_set_verify(context->ssl, SSL_VERIFY_PEER, NULL);
    if (!files->authority && SSL_CTX_set_default_verify_paths(context->ssl) != 1) {
        bad_file(error, "authority", "the system's store");
        ax_tls_context_free(context);
        return NULL;
    }
    return context;
}

void ax_tls_context_free(ax_tls_context *context)
{
    if (context)
        SSL_CTX_free(context->ssl);
    free(context);
}

static int read_from_input(BIO *bio, char *bytes, size_t capacity, size_t *size)
{
    ax_tls_input *input = ((ax_tls *)BIO_get_data(bio))->input;
    BIO_clear_retry_flags(bio);
    if (!input || input->size == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    *size = capacity < input->size ? capacity : input->size;
    memcpy(bytes, input->bytes, *size);
    input->bytes += *size;
    input->size -= *size;
    return 1;
}

static int write_to_sink(BIO *bio, const char *bytes, size_t size, size_t *written)
{
    ax_tls *tls = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    if (tls->sink_status == AX_OK)
        tls->sink_status = tls->sink(tls->owner, (const uint8_t *)bytes, size, tls->error);
    *written = size;
    return tls->sink_status == AX_OK;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static bool attach_bio(ax_tls *tls)
{
    tls->method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "axdsp");
    if (!tls->method || !BIO_meth_set_read_ex(tls->method, read_from_input) ||
        !BIO_meth_set_write_ex(tls->method, write_to_sink) || !BIO_meth_set_ctrl(tls->method, control))
        return false;
    BIO *bio = BIO_new(tls->method);
    if (!bio)
        return false;
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    return true;
}

static bool expect_host(SSL *ssl, const char *host)
{
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) == 1)
        return true;
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    /* An empty name would turn the check off. */
    return host[0] && SSL_set1_host(ssl, host) == 1 && SSL_set_tlsext_host_name(ssl, host) == 1;
}

ax_tls *ax_tls_new(ax_tls_context *context, const char *host, ax_tls_sink *sink, void *owner, ax_error *error)
{
    ax_tls *tls = calloc(1, sizeof *tls);
    if (tls)
        *tls = (ax_tls){.ssl = SSL_new(context->ssl), .sink = sink, .owner = owner};
    if (!tls || !tls->ssl || !attach_bio(tls)) {
        ax_error_no_memory(error);
    } else if (SSL_is_server(tls->ssl)) {
        SSL_set_accept_state(tls->ssl);
        return tls;
    } else if (host && expect_host(tls->ssl, host)) {
        SSL_set_connect_state(tls->ssl);
        return tls;
    } else {
        ax_error_set(error, AX_INVALID_ARGUMENT, "bad_address", "cannot verify the host name \"%s\"",
                     host ? host : "");
    }
    ax_tls_free(tls);
    return NULL;
}

void ax_tls_free(ax_tls *tls)
{
    if (!tls)
        return;
    SSL_free(tls->ssl);
    BIO_meth_free(tls->method);
    free(tls);
}

static void begin_call(ax_tls *tls, ax_tls_input *input, ax_error *error)
{
    /* The queue belongs to the thread: another connection's error would be taken for this one's. */
    ERR_clear_error();
    tls->input = input;
    tls->error = error;
}

static ax_status explain_failure(ax_tls *tls)
{
    const char *cause = take_cause();
    if (tls->sink_status != AX_OK)
        return tls->sink_status;
    long verdict = SSL_get_verify_result(tls->ssl);
    if (verdict != X509_V_OK)
        return ax_error_set(
            tls->error, AX_UNAUTHENTICATED, "untrusted_certificate", "the %s's certificate is refused: %s",
            SSL_is_server(tls->ssl) ? "client" : "server", X509_verify_cert_error_string(verdict));
    return ax_error_set(tls->error, AX_UNAVAILABLE, "tls_failed", "TLS failed: %s", cause);
}

ax_status ax_tls_read(ax_tls *tls, ax_tls_input *input, uint8_t *plain, size_t capacity, size_t *size,
                      ax_error *error)
{
    begin_call(tls, input, error);
    *size = 0;
    int result = ax_tls_is_established(tls) ? 1 : SSL_do_handshake(tls->ssl);
    while (result == 1 && *size < capacity) {
        size_t more = 0;
        result = SSL_read_ex(tls->ssl, plain + *size, capacity - *size, &more);
        *size += more;
    }
    int kind = result == 1 ? SSL_ERROR_NONE : SSL_get_error(tls->ssl, result);
    if (kind == SSL_ERROR_ZERO_RETURN)
        tls->peer_has_closed = true;
    else if (kind != SSL_ERROR_NONE && kind != SSL_ERROR_WANT_READ)
        return explain_failure(tls);
    return AX_OK;
}

ax_status ax_tls_write(ax_tls *tls, const uint8_t *plain, size_t size, ax_error *error)
{
    begin_call(tls, NULL, error);
    size_t written;
    if (size > 0 && SSL_write_ex(tls->ssl, plain, size, &written) != 1)
        return explain_failure(tls);
    return AX_OK;
}

bool ax_tls_is_established(const ax_tls *tls)
{
    return SSL_is_init_finished(tls->ssl);
}

bool ax_tls_peer_has_closed(const ax_tls *tls)
{
    return tls->peer_has_closed;
}

void ax_tls_close(ax_tls *tls)
{
    ax_error ignored;
    begin_call(tls, NULL, &ignored);
    if (ax_tls_is_established(tls))
        SSL_shutdown(tls->ssl);
    tls->error = NULL;
    ERR_clear_error();
}

void ax_tls_end_thread(void)
{
    OPENSSL_thread_stop();
}
