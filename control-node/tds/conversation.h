/* conversation.h: a logged-in client's requests, each answered before the next is read. */
#pragma once
#include "control-node/tds/watch.h"

/* Returns when the client has gone, or has broken the protocol. */
void conversation_run(Session *session, Responder *responder, Watch *watch);
