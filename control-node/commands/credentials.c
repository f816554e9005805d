/* credentials.c: a stored secret is a version letter, then in Base64 a nonce, AES-256-GCM's tag and the cipher text. */
#include <glib.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "common/base/settings.h"
#include "control-node/commands/external.h"

enum { KEY_BYTES = 32, NONCE_BYTES = 12, TAG_BYTES = 16, HEAD_BYTES = NONCE_BYTES + TAG_BYTES, VERSION = 'a' };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

/* Sealing fills the tag in `head`, and opening checks it. */
static bool run_cipher(const Job *job, bool seals, uint8_t *head, const uint8_t *in, size_t size, uint8_t *out) {
    static const char purpose[] = "credentials";
    const char *root = job->context->warehouse->settings->cluster_secret;
    g_autoptr(EVP_CIPHER_CTX) cipher = EVP_CIPHER_CTX_new();
    uint8_t key[KEY_BYTES], *tag = head + NONCE_BYTES;
    int written;
    return cipher && HMAC(EVP_sha256(), root, (int)strlen(root), (const uint8_t *)purpose, sizeof purpose, key, NULL) &&
           EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, key, head, seals) &&
           (seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag)) &&
           EVP_CipherUpdate(cipher, out, &written, in, (int)size) &&
           EVP_CipherFinal_ex(cipher, out + written, &written) &&
           (!seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, tag));
}

const char *secret_seal(Job *job, const char *secret) {
    size_t size = strlen(secret);
    uint8_t *sealed = arena_alloc(job->arena, HEAD_BYTES + size);
    if (RAND_bytes(sealed, NONCE_BYTES) != 1 ||
        !run_cipher(job, true, sealed, (const uint8_t *)secret, size, sealed + HEAD_BYTES))
        return FAIL_NULL(job, ERR_INTERNAL, "The secret could not be encrypted.");
    g_autofree char *text = g_base64_encode(sealed, HEAD_BYTES + size);
    return arena_printf(job->arena, "%c%s", VERSION, text);
}

const char *secret_open(Job *job, const Object *credential) {
    const char *text = option_text(credential->options, "SECRET");
    gsize size = 0;
    g_autofree uint8_t *sealed = *text == VERSION ? g_base64_decode(text + 1, &size) : NULL;
    char *secret = arena_zeroed(job->arena, size + 1);
    if (size >= HEAD_BYTES && run_cipher(job, false, sealed, sealed + HEAD_BYTES, size - HEAD_BYTES, (uint8_t *)secret))
        return secret;
    return FAIL_NULL(job, ERR_SECRET_UNREADABLE,
                     "The secret of the credential '%s' was stored by another warehouse. Give it again with ALTER "
                     "DATABASE SCOPED CREDENTIAL.",
                     credential->name);
}
