/* turns.c: see turns.h. */
#include "common/base/turns.h"

#include <glib.h>
#include <pthread.h>

enum { SHARE_US = 1000 };

typedef struct {
    pthread_cond_t changed;
    bool granted;
} Waiter;

atomic_uint turns_awaited;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t free_turns = UINT32_MAX / 2;
static GQueue waiters;
static _Thread_local int64_t held_since_us; /* 0 without a turn */

void turns_limit(uint32_t count) { free_turns = count; }

void turn_take(void) {
    pthread_mutex_lock(&lock);
    if (free_turns) {
        free_turns--;
    } else {
        Waiter waiter = {PTHREAD_COND_INITIALIZER};
        GList place = {&waiter};
        g_queue_push_tail_link(&waiters, &place);
        turns_awaited = waiters.length;
        while (!waiter.granted)
            pthread_cond_wait(&waiter.changed, &lock);
    }
    pthread_mutex_unlock(&lock);
    held_since_us = g_get_monotonic_time();
}

void turn_end(void) {
    held_since_us = 0;
    pthread_mutex_lock(&lock);
    GList *first = g_queue_pop_head_link(&waiters);
    if (first) {
        Waiter *waiter = first->data;
        turns_awaited = waiters.length;
        waiter->granted = true;
        pthread_cond_signal(&waiter->changed);
    } else {
        free_turns++;
    }
    pthread_mutex_unlock(&lock);
}

bool turn_pause(void) {
    bool held = held_since_us != 0;
    if (held)
        turn_end();
    return held;
}

void turn_resume(bool paused) {
    if (paused)
        turn_take();
}

void turn_share_slow(void) {
    if (held_since_us && g_get_monotonic_time() - held_since_us >= SHARE_US)
        turn_resume(turn_pause());
}
