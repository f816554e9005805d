/* login.h: a new connection's first exchanges: PRELOGIN, TLS and LOGIN7. */
#pragma once
#include "control-node/tds/gate.h"
#include "control-node/tds/responder.h"

typedef struct {
    const char *address;
    bool is_local; /* only then may it leave anything unencrypted */
} Peer;

/* Gives the client's session, or NULL once it has been refused or has gone. Sets the responder's dialect. */
Session *login_run(Responder *responder, Gate *gate, const Warehouse *warehouse, Peer peer);
