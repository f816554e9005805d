/* loop.c: runs an event base on a thread. */
#include "common/net/loop.h"

#include <event2/thread.h>
#include <glib.h>
#include <pthread.h>

struct Loop {
    const char *name;
    struct event_base *base;
    GThread *thread;
    struct event *timer;
    void (*tick)(void *owner);
    void *owner;
};

static void use_threads(void) { evthread_use_pthreads(); }

Loop *loop_new(const char *thread_name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, use_threads);
    Loop *loop = g_new0(Loop, 1);
    loop->name = thread_name;
    loop->base = event_base_new();
    if (!loop->base)
        g_error("The system refused an event loop.");
    return loop;
}

struct event_base *loop_base(const Loop *loop) {
    return loop->base;
}

static void on_timer(evutil_socket_t socket UNUSED, short what UNUSED, void *argument) {
    Loop *loop = argument;
    loop->tick(loop->owner);
}

void loop_every(Loop *loop, uint32_t milliseconds, void (*tick)(void *owner), void *owner) {
    loop->tick = tick;
    loop->owner = owner;
    loop->timer = event_new(loop->base, -1, EV_PERSIST, on_timer, loop);
    event_add(loop->timer, &(struct timeval){milliseconds / 1000, milliseconds % 1000 * 1000});
}

static void *run(void *base) {
    event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY);
    return NULL;
}

void loop_start(Loop *loop) { loop->thread = g_thread_new(loop->name, run, loop->base); }

void loop_halt(Loop *loop) {
    if (!loop->thread)
        return;
    /* Unlike a break, an exit is not forgotten by a loop that has yet to begin. */
    event_base_loopexit(loop->base, NULL);
    g_thread_join(g_steal_pointer(&loop->thread));
}

void loop_free(Loop *loop) {
    loop_halt(loop);
    if (loop->timer)
        event_free(loop->timer);
    event_base_free(loop->base);
    g_free(loop);
}
