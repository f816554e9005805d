/* gate.c: see gate.h. */
#include "control-node/tds/gate.h"

#include <glib.h>
#include <openssl/err.h>

struct Gate {
    SSL_CTX *tls;
};

static int choose_protocol(SSL *tls UNUSED, const uint8_t **chosen, uint8_t *chosen_size, const uint8_t *offered,
                           unsigned offered_size, void *context UNUSED) {
    static const uint8_t ours[] = "\x07tds/8.0";
    int outcome = SSL_select_next_proto((uint8_t **)chosen, chosen_size, ours, sizeof ours - 1, offered, offered_size);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

static bool tls_failed(Error *error, const char *what, const char *path) {
    unsigned long code = ERR_get_error();
    const char *reason = ERR_SYSTEM_ERROR(code) ? g_strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return error_set(error, ERR_SETUP, "Cannot use the TLS %s %s: %s.", what, path, reason ? reason : "it is not PEM");
}

static bool set_up_tls(SSL_CTX *tls, const TdsOptions *options, Error *error) {
    if (!tls || SSL_CTX_use_certificate_chain_file(tls, options->certificate_path) != 1)
        return tls_failed(error, "certificate", options->certificate_path);
    if (SSL_CTX_use_PrivateKey_file(tls, options->key_path, SSL_FILETYPE_PEM) != 1 || !SSL_CTX_check_private_key(tls))
        return tls_failed(error, "key", options->key_path);
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(tls, 0);
    SSL_CTX_set_alpn_select_cb(tls, choose_protocol, NULL);
    return true;
}

Gate *gate_new(const TdsOptions *options, Error *error) {
    Gate *gate = g_new0(Gate, 1);
    gate->tls = SSL_CTX_new(TLS_server_method());
    if (set_up_tls(gate->tls, options, error))
        return gate;
    gate_free(gate);
    return NULL;
}

void gate_free(Gate *gate) {
    SSL_CTX_free(gate->tls);
    g_free(gate);
}

SSL_CTX *gate_tls(const Gate *gate) { return gate->tls; }
