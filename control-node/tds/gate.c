/* gate.c: see gate.h. */
#include "control-node/tds/gate.h"

#include <argon2.h>
#include <glib.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <semaphore.h>

enum { HASHES_AT_ONCE = 2 }; /* each takes a core and megabytes */

struct Gate {
    SSL_CTX *tls;
    const char *password_hash;
    sem_t hashing;
    /* A pool opens hundreds of connections at once. So once Argon2 has accepted a password, its keyed digest is kept,
     * in memory only, and spares later logins the wait. Wrong guesses always pay in full. */
    uint8_t digest_key[SHA256_DIGEST_LENGTH], accepted_digest[SHA256_DIGEST_LENGTH];
    GMutex lock; /* guards accepted_digest, which is random until then */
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

static bool draw_secrets(Gate *gate, Error *error) {
    return (RAND_bytes(gate->digest_key, sizeof gate->digest_key) == 1 &&
            RAND_bytes(gate->accepted_digest, sizeof gate->accepted_digest) == 1) ||
           error_set(error, ERR_SETUP, "The system gives no random numbers.");
}

Gate *gate_new(const TdsOptions *options, Error *error) {
    Gate *gate = g_new0(Gate, 1);
    gate->tls = SSL_CTX_new(TLS_server_method());
    gate->password_hash = options->password_hash;
    sem_init(&gate->hashing, 0, HASHES_AT_ONCE);
    g_mutex_init(&gate->lock);
    if (set_up_tls(gate->tls, options, error) && draw_secrets(gate, error))
        return gate;
    gate_free(gate);
    return NULL;
}

void gate_free(Gate *gate) {
    SSL_CTX_free(gate->tls);
    sem_destroy(&gate->hashing);
    g_mutex_clear(&gate->lock);
    g_free(gate);
}

SSL_CTX *gate_tls(const Gate *gate) { return gate->tls; }

static bool was_accepted(Gate *gate, const uint8_t *digest) {
    g_mutex_lock(&gate->lock);
    bool same = CRYPTO_memcmp(digest, gate->accepted_digest, sizeof gate->accepted_digest) == 0;
    g_mutex_unlock(&gate->lock);
    return same;
}

static bool verify_slowly(Gate *gate, Text password, const uint8_t *digest) {
    if (argon2id_verify(gate->password_hash, password.data, password.size) != ARGON2_OK)
        return false;
    g_mutex_lock(&gate->lock);
    memcpy(gate->accepted_digest, digest, sizeof gate->accepted_digest);
    g_mutex_unlock(&gate->lock);
    return true;
}

bool gate_admits(Gate *gate, const char *user, Text password) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (g_ascii_strcasecmp(user, "sa") != 0 || !HMAC(EVP_sha256(), gate->digest_key, sizeof gate->digest_key,
                                                     (const uint8_t *)password.data, password.size, digest, NULL))
        return false;
    /* Even the quick way waits its turn, or a guesser could tell a miss from the delay without waiting for Argon2. */
    while (sem_wait(&gate->hashing) != 0)
        continue;
    bool admitted = was_accepted(gate, digest) || verify_slowly(gate, password, digest);
    sem_post(&gate->hashing);
    return admitted;
}
