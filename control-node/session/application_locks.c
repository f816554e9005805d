/* application_locks.c: see application_locks.h. Each lock has an owner to itself, so that it can be freed alone. */
#include "control-node/session/application_locks.h"

#include <xxhash.h>

#include "control-node/catalog/locks.h"

enum { GRANTED = 0, TIMED_OUT = -1, CANCELLED = -2, DEADLOCKED = -3, MOST_LOCKS = 4096 };

typedef struct {
    uint64_t resource;
    LockOwner *owner;
    int64_t for_transaction, for_session; /* how often each has taken it */
} ApplicationLock;

static void free_lock(gpointer pointer) {
    ApplicationLock *lock = pointer;
    lock_owner_free(lock->owner);
    g_free(lock);
}

static gboolean is_unheld(gpointer key UNUSED, gpointer pointer, gpointer ends_transaction) {
    ApplicationLock *lock = pointer;
    if (ends_transaction)
        lock->for_transaction = 0;
    return !lock->for_transaction && !lock->for_session;
}

void application_locks_end_transaction(Session *session) {
    if (session->application_locks)
        g_hash_table_foreach_remove(session->application_locks, is_unheld, session);
}

static ApplicationLock *lock_named(Session *session, const char *name) {
    uint64_t resource = XXH3_64bits_withSeed(name, strlen(name), transaction_database(session->transaction)->id);
    if (!session->application_locks)
        session->application_locks = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_lock);
    ApplicationLock *lock = g_hash_table_lookup(session->application_locks, &resource);
    if (!lock) {
        lock = g_new(ApplicationLock, 1);
        *lock = (ApplicationLock){resource,
                                  lock_owner_new(catalog_locks(session->warehouse->catalog), &session->cancelled)};
        g_hash_table_insert(session->application_locks, &lock->resource, lock);
    }
    return lock;
}

static void forget_if_unheld(Session *session, ApplicationLock *lock) {
    if (is_unheld(NULL, lock, NULL))
        g_hash_table_remove(session->application_locks, &lock->resource);
}

static bool read_owner(Frame *frame, const char *name, const char *owner, bool *is_session, Error *error) {
    *is_session = owner && names_equal(owner, "Session");
    if (!name || !owner || (!*is_session && !names_equal(owner, "Transaction")))
        return error_set(error, ERR_BAD_PROCEDURE_ARGUMENT,
                         "%s needs a resource, and 'Transaction' or 'Session' as its owner.", frame->name);
    return *is_session || frame->session->transaction_count ||
           error_set(error, ERR_LOCK_OUTSIDE_TRANSACTION, "%s needs an open transaction, or @LockOwner = 'Session'.",
                     frame->name);
}

bool get_application_lock(Frame *frame, Error *error) {
    Session *session = frame->session;
    const char *name = frame_string(frame, 0), *mode = frame_string(frame, 1);
    Value timeout = frame->variables[3].value;
    bool is_session;
    if (!read_owner(frame, name, frame_string(frame, 2), &is_session, error))
        return false;
    if (!mode || !name_listed(mode, "Shared,Update,Exclusive,"))
        return error_set(error, ERR_NOT_SUPPORTED, "Sixty supports the lock modes Shared, Update and Exclusive.");
    if (session->application_locks && g_hash_table_size(session->application_locks) >= MOST_LOCKS)
        return error_set(error, ERR_NO_MEMORY, "A session may hold %d application locks.", MOST_LOCKS);
    ApplicationLock *lock = lock_named(session, name);
    LockRequest request = {lock->resource, names_equal(mode, "Shared") ? LOCK_READ : LOCK_EXCLUSIVE,
                           timeout.is_null ? session->options.lock_timeout_ms : timeout.integer, name};
    bool is_new, granted = lock_acquire(lock->owner, request, &is_new, error);
    *(is_session ? &lock->for_session : &lock->for_transaction) += granted;
    forget_if_unheld(session, lock);
    frame->result.value = integer_value(granted                             ? GRANTED
                                        : error->number == ERR_LOCK_TIMEOUT ? TIMED_OUT
                                        : error->number == ERR_DEADLOCK     ? DEADLOCKED
                                                                            : CANCELLED);
    return true;
}

bool release_application_lock(Frame *frame, Error *error) {
    const char *name = frame_string(frame, 0);
    bool is_session;
    if (!read_owner(frame, name, frame_string(frame, 1), &is_session, error))
        return false;
    ApplicationLock *lock = lock_named(frame->session, name);
    int64_t *count = is_session ? &lock->for_session : &lock->for_transaction;
    bool was_held = *count > 0;
    *count -= was_held;
    forget_if_unheld(frame->session, lock);
    return was_held || error_set(error, ERR_LOCK_NOT_HELD, "The application lock '%s' is not held.", name);
}
