/* responder.h: a session's Reply, as TDS tokens streamed into a channel. */
#pragma once
#include <stdatomic.h>

#include "control-node/tds/channel.h"
#include "control-node/tds/request.h"
#include "control-node/tds/rows.h"
#include "control-node/tds/tokens.h"

typedef struct {
    Reply reply;
    Channel *channel;
    Dialect dialect;
    atomic_bool interrupted; /* set by any thread: the client wants no more results */
    bool single_done;        /* the client sees one request, whatever statements carry it out */
    GString *tokens;         /* not yet sent */
    Done held;               /* the latest DONE waits here until we know whether more follows it */
    bool failed;             /* an error has been sent since the last DONE */
    uint64_t transaction_id; /* the open one that the client knows of, or 0 */
    RowFormat format;
    Arena arena; /* holds `format`, then scratch */
} Responder;

void responder_init(Responder *responder, Channel *channel);
void responder_free(Responder *responder);

/* Adds an error that arose outside the session. */
void responder_refuse(Responder *responder, Error *error);

/* Ends a remote call that the session has run, with its OUTPUT values if it returned and so has a `status`. */
void responder_end_call(Responder *responder, const RemoteCall *call, const int32_t *status);

/* Tells the client that its session is as good as new. */
void responder_note_reset(Responder *responder);

/* Ends the reply, and sends what is left of it. */
void responder_finish(Responder *responder);

/* Answers an ATTENTION, as a reply of its own. */
void responder_confirm_cancel(Responder *responder);
