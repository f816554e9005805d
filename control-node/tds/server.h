/* server.h: the door for SQL Server's clients: TDS 7.2 to 7.4 and 8.0, with TLS. */
#pragma once
#include <event2/event.h>

#include "control-node/session/session.h"

typedef struct TdsServer TdsServer;

/* The strings must outlive the server. */
typedef struct {
    const char *address; /* numeric, such as "127.0.0.1" */
    uint16_t port;
    const char *certificate_path, *key_path; /* PEM files */
} TdsOptions;

/* Listens at once, and accepts while `base` runs. `base` must have been made after evthread_use_pthreads, and the
 * process must ignore SIGPIPE. NULL on an error, such as a taken port. */
TdsServer *tds_server_start(struct event_base *base, const Warehouse *warehouse, TdsOptions options, Error *error);

/* Stops accepting, cancels every batch, and waits until every session is closed. It needs nothing more from `base`,
 * but whatever running queries wait for must still make progress meanwhile. Call it before freeing `base`. */
void tds_server_stop(TdsServer *server);
