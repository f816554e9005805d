/* watch.h: notices cancels and lost connections while their threads are busy running batches.
 * During a batch a client sends nothing but ATTENTION, so a socket that becomes readable means "stop" either way.
 * A timer on the event loop looks at the busy sockets, which costs a short batch no system call and no hand-off. */
#pragma once
#include <event2/event.h>

#include "control-node/session/session.h"
#include "control-node/tds/responder.h"

typedef struct Watch Watch;

typedef struct {
    Session *session;
    Responder *responder;
} Watched;

Watch *watch_new(struct event_base *base);
void watch_free(Watch *watch);

/* Between these two, `watched` may be interrupted and its session cancelled; never after. */
void watch_begin(Watch *watch, Watched *watched);
void watch_end(Watch *watch, Watched *watched);

/* Interrupts every batch, now and from now on. */
void watch_interrupt_all(Watch *watch);
