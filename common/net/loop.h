/* loop.h: a libevent loop on a thread of its own. Its callbacks must never wait. */
#pragma once
#include <event2/event.h>

#include "common/base/base.h"

typedef struct Loop Loop;

Loop *loop_new(const char *thread_name);
struct event_base *loop_base(const Loop *loop);

/* Calls `tick` on the loop's thread at that interval. A loop has one such timer at most. */
void loop_every(Loop *loop, uint32_t milliseconds, void (*tick)(void *owner), void *owner);

void loop_start(Loop *loop);

/* Waits for the thread to end. No callback runs afterwards, so the caller may free the events. */
void loop_halt(Loop *loop);
void loop_free(Loop *loop);
