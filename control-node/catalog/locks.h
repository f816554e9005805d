/* locks.h: locks on numbered resources, granted in the order of asking. Any thread may call these. */
#pragma once
#include "control-node/catalog/transaction.h"

typedef struct Locks Locks;
typedef struct LockOwner LockOwner;

Locks *locks_new(void);
void locks_free(Locks *locks);
Locks *catalog_locks(Catalog *catalog);

/* One thread at a time uses an owner. */
LockOwner *lock_owner_new(Locks *locks, const atomic_bool *cancelled);
void lock_owner_free(LockOwner *owner);

typedef struct {
    uint64_t resource;
    LockMode mode;
    int64_t timeout_ms; /* negative for none. Waiting only for a compaction never times out. */
    const char *name;   /* for messages */
} LockRequest;

/* `*is_new` is whether the owner did not have that mode before. Whoever would close a cycle gets ERR_DEADLOCK. */
MUST_CHECK bool lock_acquire(LockOwner *owner, LockRequest request, bool *is_new, Error *error);
void lock_release_all(LockOwner *owner);

void lock_owner_set_session(LockOwner *owner, uint64_t session);
uint64_t lock_owner_session(const LockOwner *owner);

/* A resource that fits 32 bits counts as an object. */
LockList locks_list(Locks *locks, Arena *arena);
