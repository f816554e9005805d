/* channel.c: see channel.h. */
#include "control-node/tds/channel.h"

#include <errno.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>

enum { HANDSHAKE_MOST_BYTES = 64 << 10, KEPT_BUFFER_BYTES = 1 << 20, BULK_PIECE_BYTES = 256 << 10 };

void channel_init(Channel *channel, int socket) {
    *channel = (Channel){.socket = socket,
                         .packet_bytes = PACKET_DEFAULT_BYTES,
                         .message = g_string_new(""),
                         .packets = g_string_new("")};
}

void channel_free(Channel *channel) {
    channel_stop_tls(channel);
    g_string_free(channel->message, true);
    g_string_free(channel->packets, true);
}

static bool fail(Channel *channel) {
    channel->broken = true;
    return false;
}

static bool arrives_in_time(const Channel *channel) {
    if (!channel->deadline)
        return true;
    int64_t left_ms = (channel->deadline - g_get_monotonic_time()) / 1000;
    return left_ms > 0 && poll(&(struct pollfd){channel->socket, POLLIN}, 1, (int)left_ms) != 0;
}

/* Waits until `input` holds something. */
static bool fill_input(Channel *channel) {
    while (channel->input_at == channel->input_end) {
        if (!arrives_in_time(channel))
            return fail(channel);
        ssize_t size = recv(channel->socket, channel->input, sizeof channel->input, 0);
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            return fail(channel);
        channel->input_at = 0;
        channel->input_end = (size_t)size;
    }
    return true;
}

static bool read_clear(Channel *channel, char *out, size_t size) {
    while (size) {
        if (!fill_input(channel))
            return false;
        size_t piece = MIN(size, channel->input_end - channel->input_at);
        memcpy(out, channel->input + channel->input_at, piece);
        channel->input_at += piece;
        out += piece;
        size -= piece;
    }
    return true;
}

/* Hands TLS one record and no more, because what follows the login's record may be clear text. */
static bool feed_record(Channel *channel, SSL *tls) {
    enum { HEADER_BYTES = 5 };
    char record[HEADER_BYTES + UINT16_MAX];
    if (!read_clear(channel, record, HEADER_BYTES))
        return false;
    int size = (uint8_t)record[3] << 8 | (uint8_t)record[4];
    return read_clear(channel, record + HEADER_BYTES, (size_t)size) &&
           BIO_write(SSL_get_rbio(tls), record, HEADER_BYTES + size) > 0;
}

static bool read_bytes(Channel *channel, char *out, size_t size) {
    if (!channel->tls)
        return read_clear(channel, out, size);
    while (size) {
        size_t piece;
        ERR_clear_error();
        if (SSL_read_ex(channel->tls, out, size, &piece)) {
            out += piece;
            size -= piece;
        } else if (SSL_get_error(channel->tls, 0) != SSL_ERROR_WANT_READ || !feed_record(channel, channel->tls)) {
            return fail(channel);
        }
    }
    return true;
}

/* Empties a buffer, and gives back the memory of a huge one, so that an idle connection holds little. */
static void empty_buffer(GString **buffer) {
    if ((*buffer)->allocated_len > KEPT_BUFFER_BYTES) {
        g_string_free(*buffer, true);
        *buffer = g_string_new("");
    }
    g_string_truncate(*buffer, 0);
}

static bool receive_packets(Channel *channel, size_t most_bytes, Message *message) {
    GString *body = channel->message;
    size_t piece_end = 2 * body->len + BULK_PIECE_BYTES; /* doubling, so that a huge row is not decoded too often */
    while (!(message->status & STATUS_LAST) && (message->type != PACKET_BULK || body->len < piece_end)) {
        uint8_t header[PACKET_HEADER_BYTES];
        if (channel->broken || !read_bytes(channel, (char *)header, sizeof header))
            return false;
        size_t size = (size_t)header[2] << 8 | header[3];
        if (size < sizeof header || !header[0])
            return fail(channel);
        size -= sizeof header;
        if (message->type && header[0] != message->type) {
            if (header[0] != PACKET_ATTENTION)
                return fail(channel);
            *message = (Message){0}; /* the client gave up in the middle of sending */
            g_string_truncate(body, 0);
        }
        message->type = header[0];
        message->status |= header[1];
        message->too_large |= body->len + size > most_bytes;
        size_t at = message->too_large ? 0 : body->len;
        if (!read_bytes(channel, g_string_set_size(body, at + size)->str + at, size))
            return false;
    }
    message->body = (Text){body->str, message->too_large ? 0 : body->len};
    return true;
}

bool channel_receive(Channel *channel, size_t most_bytes, Message *message) {
    empty_buffer(&channel->message);
    *message = (Message){0};
    return receive_packets(channel, most_bytes, message);
}

bool channel_receive_more(Channel *channel, size_t used, size_t most_bytes, Message *message) {
    g_string_erase(channel->message, 0, (gssize)used);
    return receive_packets(channel, most_bytes, message);
}

bool channel_has_input(const Channel *channel) {
    return channel->input_at < channel->input_end || (channel->tls && SSL_pending(channel->tls));
}

static void write_clear(Channel *channel, const char *data, size_t size) {
    while (size && !channel->broken) {
        ssize_t sent = send(channel->socket, data, size, MSG_NOSIGNAL);
        if (sent < 0) {
            channel->broken = errno != EINTR;
            continue;
        }
        data += sent;
        size -= (size_t)sent;
    }
}

/* What TLS has made for the client. It stays there until BIO_reset. */
static Text tls_output(SSL *tls) {
    char *data;
    long size = BIO_get_mem_data(SSL_get_wbio(tls), &data);
    return size ? (Text){data, (size_t)size} : TEXT("");
}

static void write_packets(Channel *channel) {
    GString *packets = channel->packets;
    Text wire = {packets->str, packets->len};
    if (channel->tls) {
        /* A record per packet, since some clients decrypt a packet at a time. */
        for (size_t at = 0; at < packets->len; at += channel->packet_bytes)
            if (SSL_write(channel->tls, packets->str + at, (int)MIN(channel->packet_bytes, packets->len - at)) <= 0)
                fail(channel);
        wire = tls_output(channel->tls);
    }
    write_clear(channel, wire.data, wire.size);
    if (channel->tls)
        BIO_reset(SSL_get_wbio(channel->tls));
    g_string_truncate(packets, 0);
}

static void add_packet(Channel *channel, PacketType type, Text body, bool last) {
    size_t size = body.size + PACKET_HEADER_BYTES;
    uint8_t header[PACKET_HEADER_BYTES] = {type,
                                           last ? STATUS_LAST : 0,
                                           size >> 8,
                                           size,
                                           channel->session_id >> 8,
                                           channel->session_id,
                                           ++channel->packet_number};
    g_string_append_len(channel->packets, (char *)header, sizeof header);
    g_string_append_len(channel->packets, body.data, (gssize)body.size);
    if (last)
        channel->packet_number = 0;
}

/* Returns how many bytes it sent. Unless `last`, it keeps some back, so that the last packet is never empty. */
static size_t send_message(Channel *channel, PacketType type, Text body, bool last) {
    enum { WRITE_BYTES = 256 << 10 };
    size_t room = channel->packet_bytes - PACKET_HEADER_BYTES, at = 0;
    for (; body.size - at > room; at += room) {
        add_packet(channel, type, (Text){body.data + at, room}, false);
        if (channel->packets->len >= WRITE_BYTES)
            write_packets(channel);
    }
    if (last)
        add_packet(channel, type, (Text){body.data + at, body.size - at}, true);
    write_packets(channel);
    return last ? body.size : at;
}

void channel_send(Channel *channel, GString *tokens, bool last) {
    g_string_erase(tokens, 0, (gssize)send_message(channel, PACKET_REPLY, (Text){tokens->str, tokens->len}, last));
}

void channel_flush(Channel *channel, GString *tokens) {
    channel_send(channel, tokens, false);
    if (tokens->len)
        add_packet(channel, PACKET_REPLY, (Text){tokens->str, tokens->len}, false);
    write_packets(channel);
    g_string_truncate(tokens, 0);
}

bool channel_starts_with_tls(Channel *channel) {
    return fill_input(channel) && channel->input[channel->input_at] == SSL3_RT_HANDSHAKE;
}

static bool feed_wrapped(Channel *channel, SSL *tls) {
    Message message;
    return channel_receive(channel, HANDSHAKE_MOST_BYTES, &message) && message.type == PACKET_PRELOGIN &&
           BIO_write(SSL_get_rbio(tls), message.body.data, (int)message.body.size) > 0;
}

static bool shake_hands(Channel *channel, SSL *tls, bool wrapped) {
    for (;;) {
        ERR_clear_error();
        int outcome = SSL_get_error(tls, SSL_accept(tls));
        Text output = tls_output(tls);
        if (wrapped && output.size)
            send_message(channel, PACKET_PRELOGIN, output, true);
        else
            write_clear(channel, output.data, output.size);
        BIO_reset(SSL_get_wbio(tls));
        if (outcome != SSL_ERROR_WANT_READ)
            return outcome == SSL_ERROR_NONE;
        if (!(wrapped ? feed_wrapped(channel, tls) : feed_record(channel, tls)))
            return false;
    }
}

bool channel_start_tls(Channel *channel, SSL_CTX *context, bool wrapped) {
    SSL *tls = SSL_new(context);
    if (!tls)
        return fail(channel);
    SSL_set_bio(tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    if (wrapped) /* Clients disagree on where the wrapping of a TLS 1.3 handshake ends. */
        SSL_set_max_proto_version(tls, TLS1_2_VERSION);
    bool agreed = shake_hands(channel, tls, wrapped);
    channel->tls = tls;
    return agreed || fail(channel);
}

void channel_stop_tls(Channel *channel) {
    SSL_free(channel->tls);
    channel->tls = NULL;
}
