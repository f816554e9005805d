/* channel.h: whole messages over one client's socket: packets, with TLS below or, for its handshake, inside them.
 * Every call may block, and belongs to the connection's thread. After a failure the channel stays broken. */
#pragma once
#include <glib.h>
#include <openssl/ssl.h>

#include "control-node/tds/protocol.h"

enum { CHANNEL_READ_BYTES = 16 << 10 };

typedef struct {
    int socket;
    SSL *tls; /* over memory; NULL while bytes travel in clear */
    bool broken;
    int64_t deadline; /* on g_get_monotonic_time, for reading; 0 for none */
    uint32_t packet_bytes;
    uint16_t session_id;
    uint8_t packet_number;
    GString *message; /* the last one received */
    GString *packets; /* on their way out */
    size_t input_at, input_end;
    char input[CHANNEL_READ_BYTES];
} Channel;

typedef struct {
    PacketType type;
    uint8_t status; /* the bits of all its packets */
    bool too_large; /* its body was read and thrown away */
    Text body;      /* valid until the next message is received */
} Message;

/* The socket remains the caller's to close. */
void channel_init(Channel *channel, int socket);
void channel_free(Channel *channel);

/* False once the client has gone or has broken the framing. */
MUST_CHECK bool channel_receive(Channel *channel, size_t most_bytes, Message *message);

/* A bulk copy has no limit, so it is received in pieces, of which only the last has STATUS_LAST. This drops the first
 * `used` bytes of the body and adds the next piece. A cancel makes the message an ATTENTION. */
MUST_CHECK bool channel_receive_more(Channel *channel, size_t used, size_t most_bytes, Message *message);

/* Whether bytes of another message have already been taken from the socket. */
bool channel_has_input(const Channel *channel);

/* Sends the full packets that `tokens` holds and removes them, or with `last` everything, as the reply's end. */
void channel_send(Channel *channel, GString *tokens, bool last);

/* Sends all that `tokens` holds, though the last packet is short and the reply goes on. */
void channel_flush(Channel *channel, GString *tokens);

/* Whether the client's first byte opens TLS, as in TDS 8. */
bool channel_starts_with_tls(Channel *channel);

/* In TDS 7 the handshake is `wrapped` in PRELOGIN packets. */
MUST_CHECK bool channel_start_tls(Channel *channel, SSL_CTX *context, bool wrapped);

/* Goes back to clear text, with no TLS shutdown, as clients that encrypt only their login expect. */
void channel_stop_tls(Channel *channel);
