/* send.c: the writing side of a link. */
#include <errno.h>
#include <limits.h>
#include <sys/socket.h>

#include "common/base/log.h"
#include "common/net/link_state.h"

enum { CONGESTED_BYTES = 2 << 20, CHAINS_PER_WRITE = 64 };

/* Returns how much the socket took. A broken one takes everything: its reading side will close the link. */
static size_t write_some(int socket, struct iovec *pieces, size_t count) {
    struct msghdr header = {.msg_iov = pieces, .msg_iovlen = MIN(count, IOV_MAX)};
    ssize_t written = sendmsg(socket, &header, MSG_NOSIGNAL);
    if (written >= 0)
        return written;
    if (errno == EAGAIN || errno == EINTR)
        return 0;
    shutdown(socket, SHUT_RDWR);
    return SIZE_MAX;
}

/* Call it under the lock, after changing what is queued. */
static void watch_output(Link *link) {
    link->queued_bytes = evbuffer_get_length(link->output);
    if (link->queued_bytes && link->ready)
        event_add(link->writable, NULL);
}

void link_on_writable(evutil_socket_t socket, short what UNUSED, void *argument) {
    Link *link = argument;
    struct iovec pieces[CHAINS_PER_WRITE];
    pthread_mutex_lock(&link->lock);
    int count = evbuffer_peek(link->output, -1, NULL, pieces, CHAINS_PER_WRITE);
    evbuffer_drain(link->output, write_some(socket, pieces, MIN(count, CHAINS_PER_WRITE)));
    watch_output(link);
    if (!link_is_congested(link))
        pthread_cond_broadcast(&link->changed);
    pthread_mutex_unlock(&link->lock);
}

void link_open_output(Link *link) {
    pthread_mutex_lock(&link->lock);
    link->ready = true;
    watch_output(link);
    pthread_mutex_unlock(&link->lock);
}

static void write_or_queue(Link *link, struct iovec *pieces, size_t count) {
    size_t written = link->ready && !link->queued_bytes ? write_some(link->socket, pieces, count) : 0;
    for (size_t i = 0; i < count; i++) {
        size_t skipped = MIN(written, pieces[i].iov_len);
        written -= skipped;
        if (skipped < pieces[i].iov_len)
            evbuffer_add(link->output, (char *)pieces[i].iov_base + skipped, pieces[i].iov_len - skipped);
    }
    watch_output(link);
}

bool link_send_with(Link *link, const NodeMessage *message, const Text *payload, uint32_t count, Error *error) {
    SCOPED_ARENA(arena);
    struct iovec *pieces = RAW_ARRAY(&arena, struct iovec, count + 1);
    size_t payload_bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        pieces[i + 1] = (struct iovec){(void *)payload[i].data, payload[i].size};
        payload_bytes += payload[i].size;
    }
    Text head = frame_head(&arena, message, payload_bytes);
    if (head.size + payload_bytes > LARGEST_FRAME_BYTES)
        return error_set(error, ERR_NO_MEMORY, "A message of %zu bytes is too large to send between nodes.",
                         head.size + payload_bytes);
    pieces[0] = (struct iovec){(void *)head.data, head.size};

    pthread_mutex_lock(&link->lock);
    if (!link->closed)
        write_or_queue(link, pieces, count + 1);
    pthread_mutex_unlock(&link->lock);
    return true;
}

void link_send(Link *link, const NodeMessage *message) {
    Error error;
    if (!link_send_with(link, message, NULL, 0, &error)) {
        log_line("Closing a connection: %s", error.message);
        link_close(link);
    }
}

bool link_is_congested(const Link *link) { return link->queued_bytes > CONGESTED_BYTES; }

void link_wait_briefly(Link *link) {
    int64_t until_us = g_get_monotonic_time() + CANCEL_POLL_MS * 1000;
    struct timespec until = {until_us / 1000000, until_us % 1000000 * 1000};
    pthread_cond_clockwait(&link->changed, &link->lock, CLOCK_MONOTONIC, &until);
}

void link_wait_for_room(Link *link, const atomic_bool *cancelled) {
    pthread_mutex_lock(&link->lock);
    while (link_is_congested(link) && !link->closed && !(cancelled && *cancelled))
        link_wait_briefly(link);
    pthread_mutex_unlock(&link->lock);
}
