/* watch.c: see watch.h. */
#include "control-node/tds/watch.h"

#include <poll.h>
#include <sys/socket.h>

static const struct timeval INTERVAL = {.tv_usec = 20000};

struct Watch {
    struct event *timer;
    GMutex lock; /* guards the rest */
    GPtrArray *busy;
    bool ticking, stopping;
};

static void interrupt(Watched *watched) {
    if (!atomic_exchange(&watched->responder->interrupted, true))
        session_cancel(watched->session);
}

static void interrupt_readable(GPtrArray *busy) {
    g_autofree struct pollfd *sockets = g_new(struct pollfd, busy->len);
    for (guint i = 0; i < busy->len; i++)
        sockets[i] = (struct pollfd){((Watched *)busy->pdata[i])->responder->channel->socket, POLLIN | POLLRDHUP};
    if (poll(sockets, busy->len, 0) <= 0)
        return;
    for (guint i = 0; i < busy->len; i++) {
        if (sockets[i].revents)
            interrupt(busy->pdata[i]);
        if (sockets[i].revents & POLLRDHUP) /* frees a thread that is blocked in sending */
            shutdown(sockets[i].fd, SHUT_RDWR);
    }
}

static void on_tick(evutil_socket_t unused UNUSED, short what UNUSED, void *context) {
    Watch *watch = context;
    g_mutex_lock(&watch->lock);
    watch->ticking = watch->busy->len > 0;
    if (watch->ticking) {
        interrupt_readable(watch->busy);
        evtimer_add(watch->timer, &INTERVAL);
    }
    g_mutex_unlock(&watch->lock);
}

Watch *watch_new(struct event_base *base) {
    Watch *watch = g_new0(Watch, 1);
    watch->timer = evtimer_new(base, on_tick, watch);
    watch->busy = g_ptr_array_new();
    g_mutex_init(&watch->lock);
    return watch;
}

void watch_free(Watch *watch) {
    event_free(watch->timer);
    g_ptr_array_unref(watch->busy);
    g_mutex_clear(&watch->lock);
    g_free(watch);
}

void watch_begin(Watch *watch, Watched *watched) {
    g_mutex_lock(&watch->lock);
    g_ptr_array_add(watch->busy, watched);
    if (watch->stopping || channel_has_input(watched->responder->channel))
        interrupt(watched);
    if (!watch->ticking)
        evtimer_add(watch->timer, &INTERVAL);
    watch->ticking = true;
    g_mutex_unlock(&watch->lock);
}

void watch_end(Watch *watch, Watched *watched) {
    g_mutex_lock(&watch->lock);
    g_ptr_array_remove_fast(watch->busy, watched);
    g_mutex_unlock(&watch->lock);
}

void watch_interrupt_all(Watch *watch) {
    g_mutex_lock(&watch->lock);
    watch->stopping = true;
    for (guint i = 0; i < watch->busy->len; i++)
        interrupt(watch->busy->pdata[i]);
    g_mutex_unlock(&watch->lock);
}
