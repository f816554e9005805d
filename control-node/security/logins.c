/* logins.c: see logins.h. */
#include "control-node/security/logins.h"

#include <glib.h>
#include <openssl/rand.h>

#include "common/base/password.h"
#include "common/base/settings.h"
#include "common/types/collation.h"
#include "control-node/security/access.h"

enum { HASHES_AT_ONCE = 2, REFUSAL_MICROSECONDS = 500000, MOST_ACCEPTED = 4096 };

/* A pool opens hundreds of connections at once. So once Argon2 has accepted a password, a keyed digest of it and its
 * hash is kept, in memory only, and spares later logins the wait. Wrong guesses always pay in full. */
static struct {
    GMutex lock;
    GCond turn_ended;
    GHashTable *accepted; /* digests */
    GHashTable *turns;    /* what is being checked now */
    uint8_t key[32];
    uint32_t hashing;
} gate;

static bool open_gate(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate.lock);
    if (!gate.turns && RAND_bytes(gate.key, sizeof gate.key) == 1) {
        gate.accepted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        gate.turns = g_hash_table_new(g_str_hash, g_str_equal);
    }
    return gate.turns != NULL;
}

static void take_turn(const char *what, bool hashes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate.lock);
    while (g_hash_table_contains(gate.turns, what) || (hashes && gate.hashing == HASHES_AT_ONCE))
        g_cond_wait(&gate.turn_ended, &gate.lock);
    g_hash_table_add(gate.turns, (char *)what);
    gate.hashing += hashes;
}

static void end_turn(const char *what, bool hashes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate.lock);
    g_hash_table_remove(gate.turns, what);
    gate.hashing -= hashes;
    g_cond_broadcast(&gate.turn_ended);
}

static bool was_accepted(const char *digest) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate.lock);
    return g_hash_table_contains(gate.accepted, digest);
}

static void note_accepted(const char *digest) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate.lock);
    if (g_hash_table_size(gate.accepted) >= MOST_ACCEPTED)
        g_hash_table_remove_all(gate.accepted);
    g_hash_table_add(gate.accepted, g_strdup(digest));
}

/* An address hashes one password at a time, so it cannot take every core. */
static bool matches(const char *hash, Text password, const char *address, bool may_succeed) {
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, gate.key, sizeof gate.key);
    g_hmac_update(hmac, (const guchar *)hash, (gssize)strlen(hash) + 1);
    g_hmac_update(hmac, (const guchar *)password.data, (gssize)password.size);
    const char *digest = g_hmac_get_string(hmac);
    if (may_succeed && was_accepted(digest))
        return true;
    take_turn(address, true);
    bool right = password_matches(hash, password) && may_succeed;
    end_turn(address, true);
    if (right)
        note_accepted(digest);
    return right;
}

const char *login_password_hash(const Settings *settings, const Principal *login) {
    bool is_current = login->id != SA_LOGIN || g_strcmp0(login->replaced_hash, settings->password_hash) == 0;
    return is_current ? login->password_hash : settings->password_hash;
}

/* NULL if there is no such login, or it is disabled. */
static char *find_hash(const Warehouse *warehouse, const char *name) {
    static const atomic_bool never;
    Transaction *transaction = transaction_new(warehouse->catalog, &never);
    transaction_statement_begin(transaction);
    const Principal *login = principal_named(transaction_object(transaction, MASTER_ID), name, true);
    char *hash = login && !login->is_disabled ? g_strdup(login_password_hash(warehouse->settings, login)) : NULL;
    transaction_free(transaction);
    return hash;
}

bool login_authenticate(const Warehouse *warehouse, const char *login, Text password, const char *address) {
    if (!open_gate())
        return false;
    g_autofree char *hash = find_hash(warehouse, login);
    /* Even the quick way waits for the login's other attempts from this address. Otherwise a guesser could take the
     * lack of a quick answer for a miss, and try the next without waiting for Argon2. */
    g_autofree char *attempt =
        g_strdup_printf("%s %" G_GUINT64_FORMAT, address, text_hash(COLLATION_CI_AS, text_of(login)));
    take_turn(attempt, false);
    /* An unknown name costs as much as a known one. */
    bool admitted = matches(hash ? hash : warehouse->settings->password_hash, password, address, hash != NULL);
    end_turn(attempt, false);
    if (!admitted)
        g_usleep(REFUSAL_MICROSECONDS);
    return admitted;
}
