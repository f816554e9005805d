/* link.c: the life of a link, and its reading side. */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/net/link_state.h"

enum {
    LARGEST_GREETING_BYTES = 256,
    HANDSHAKE_SECONDS = 20,
    USUAL_INPUT_BYTES = 512 << 10, /* a bufferevent would read 4 KiB at a time, at a fifth of the speed */
    KEPT_INPUT_BYTES = 4 << 20,
};

Link *link_ref(Link *link) {
    g_atomic_ref_count_inc(&link->references);
    return link;
}

void link_unref(Link *link) {
    if (!link || !g_atomic_ref_count_dec(&link->references))
        return;
    evbuffer_free(link->output);
    arena_free(&link->arena);
    g_free(link->input.data);
    g_free(link);
}

uint32_t link_peer(const Link *link) { return link->handshake.peer; }
bool link_is_open(const Link *link) { return !link->closed; }

void link_close(Link *link) {
    pthread_mutex_lock(&link->lock);
    if (!link->closed)
        event_active(link->woken, EV_READ, 0);
    link->closed = true;
    pthread_mutex_unlock(&link->lock);
}

void link_tear_down(Link *link) {
    Network *network = link->network;
    pthread_mutex_lock(&link->lock);
    link->closed = true;
    event_free(link->readable);
    event_free(link->writable);
    event_free(link->woken);
    close(link->socket);
    evbuffer_drain(link->output, evbuffer_get_length(link->output));
    link->queued_bytes = 0;
    pthread_cond_broadcast(&link->changed);
    pthread_mutex_unlock(&link->lock);

    pthread_mutex_lock(&network->lock);
    g_hash_table_remove(network->links, link);
    pthread_mutex_unlock(&network->lock);
    if (network->handlers.closed && (link->handshake.proved || !link->handshake.accepting))
        network->handlers.closed(network->handlers.owner, link);
    link_unref(link);
}

/* The socket is connected and has sent next to nothing, so it takes a greeting whole. */
static void greet(Link *link) {
    SCOPED_ARENA(arena);
    Text head = frame_head(&arena, &NODE_MESSAGE(GREETING, .greeting = &link->handshake.greeting), 0);
    if (send(link->socket, head.data, head.size, MSG_NOSIGNAL) != (ssize_t)head.size)
        link_close(link);
}

static bool take_greeting(Link *link, Error *error) {
    bool reply;
    if (!handshake_continue(&link->handshake, link->frame.message, &reply, error))
        return false;
    if (reply)
        greet(link);
    if (link->handshake.proved) {
        event_remove_timer(link->readable);
        link_open_output(link);
    }
    return true;
}

static bool take_frame(Link *link, Text bytes, Error *error) {
    const LinkHandlers *handlers = &link->network->handlers;
    if (link->arena.held_bytes > KEPT_INPUT_BYTES)
        arena_free(&link->arena);
    arena_reset(&link->arena);
    if (!frame_decode(bytes, &link->arena, &link->frame, error))
        return false;
    if (!link->handshake.proved)
        return take_greeting(link, error);
    if (link->frame.message->answers)
        call_deliver(link, &link->frame);
    else if (handlers->received)
        link->held = !handlers->received(handlers->owner, link, &link->frame);
    return true;
}

static Text unhandled(const Link *link) {
    return (Text){link->input.data + link->input.start, link->input.end - link->input.start};
}

/* Makes room for the whole of the frame that has begun. */
static void make_room(Link *link) {
    Text rest = unhandled(link);
    size_t wanted = MAX(frame_size(rest), link->handshake.proved ? USUAL_INPUT_BYTES : LARGEST_GREETING_BYTES);
    if (link->input.start > 0)
        memmove(link->input.data, rest.data, rest.size);
    link->input.start = 0;
    link->input.end = rest.size;
    if (wanted > link->input.capacity || link->input.capacity > MAX(wanted, KEPT_INPUT_BYTES)) {
        link->input.capacity = wanted;
        link->input.data = g_realloc(link->input.data, wanted);
    }
}

static bool take_frames(Link *link, Error *error) {
    while (!link->closed && !link->held) {
        Text rest = unhandled(link);
        size_t size = frame_size(rest);
        if (size > (link->handshake.proved ? LARGEST_FRAME_BYTES : LARGEST_GREETING_BYTES))
            return error_set(error, ERR_PROTOCOL, "The other end announced a message of %zu bytes.", size);
        if (size > rest.size) {
            make_room(link);
            break;
        }
        link->input.start += size;
        if (!take_frame(link, (Text){rest.data, size}, error))
            return false;
    }
    return true;
}

/* False once the other end has gone. */
static bool read_some(Link *link) {
    ssize_t count = recv(link->socket, link->input.data + link->input.end, link->input.capacity - link->input.end, 0);
    if (count > 0)
        link->input.end += count;
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

/* A held link does not watch its socket, so only link_resume and link_close bring it here. */
static void on_readable(evutil_socket_t socket UNUSED, short what, void *argument) {
    Link *link = argument;
    bool resumed = link->held;
    link->held = false;
    if (link->closed || (what & EV_TIMEOUT && !link->handshake.proved) || (!resumed && !read_some(link))) {
        link_tear_down(link);
        return;
    }
    Error error;
    if (!take_frames(link, &error)) {
        log_line("Closing a connection: %s", error.message);
        link_tear_down(link);
    } else if (link->held && !resumed) {
        event_del(link->readable);
    } else if (resumed && !link->held) {
        event_add(link->readable, NULL);
    }
}

void link_resume(Link *link) {
    pthread_mutex_lock(&link->lock);
    if (!link->closed)
        event_active(link->woken, EV_READ, 0);
    pthread_mutex_unlock(&link->lock);
}

Link *link_new(Network *network, int socket, bool accepting) {
    Link *link = g_new(Link, 1);
    *link = (Link){.network = network,
                   .socket = socket,
                   .input = {g_malloc(LARGEST_GREETING_BYTES), LARGEST_GREETING_BYTES},
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .changed = PTHREAD_COND_INITIALIZER,
                   .readable = event_new(network->base, socket, EV_READ | EV_PERSIST, on_readable, link),
                   .writable = event_new(network->base, socket, EV_WRITE, link_on_writable, link),
                   .woken = event_new(network->base, -1, 0, on_readable, link),
                   .output = evbuffer_new()};
    g_atomic_ref_count_init(&link->references);
    link_ref(link);
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    handshake_begin(&link->handshake, network->secret, network->node, accepting);

    pthread_mutex_lock(&network->lock);
    g_hash_table_add(network->links, link);
    pthread_mutex_unlock(&network->lock);
    if (accepting)
        greet(link);
    event_add(link->readable, &(struct timeval){HANDSHAKE_SECONDS});
    return link;
}
