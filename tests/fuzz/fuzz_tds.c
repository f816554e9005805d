/* fuzz_tds.c: any bytes from a client, through the packet framing and every message decoder. */
#include <sys/socket.h>
#include <unistd.h>

#include "control-node/tds/bulk.h"
#include "control-node/tds/channel.h"
#include "control-node/tds/request.h"
#include "control-node/tds/rows.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever value is accepted must be fit to show and to send back. */
static void decode_calls(Arena *arena, Text message) {
    Error error;
    RemoteCall call;
    g_autoptr(GString) out = g_string_new("");
    for (Reader reader = request_after_headers(message); request_read_call(arena, &reader, &call, &error);)
        FOR_EACH (argument, call.arguments) {
            value_display(arena, argument->type, argument->value);
            rows_return_value(out, argument, 0, (Dialect){TDS_7_4, message.size % 2});
        }
}

static void decode_bulk(Text message) {
    Error error;
    BulkReader bulk = {0};
    size_t used, more;
    if (bulk_read(&bulk, (Text){message.data, message.size / 2}, &used, &error) &&
        bulk_read(&bulk, (Text){message.data + used, message.size - used}, &more, &error))
        assert(used + more <= message.size);
    bulk_free(&bulk);
}

static void decode(Text message) {
    SCOPED_ARENA(arena);
    Error error;
    Encryption encryption;
    LoginRequest login;
    Text sql;
    if (request_read_prelogin(message, &encryption, &error))
        assert(encryption <= ENCRYPT_REQUIRED);
    if (request_read_login(&arena, message, &login, &error))
        assert(g_utf8_validate(login.user, -1, NULL) && g_utf8_validate(login.database, -1, NULL));
    if (request_read_batch(&arena, message, &sql, &error))
        assert(g_utf8_validate(sql.data, -1, NULL));
    if (request_read_transaction(&arena, message, &sql, &error))
        assert(sql.data[sql.size - 1] == ';');
    decode_calls(&arena, message);
    decode_bulk(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { MOST_BYTES = 1024 };
    decode((Text){(const char *)data, size});
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || send(ends[0], data, size, MSG_DONTWAIT) < 0)
        abort();
    close(ends[0]);
    Channel channel;
    channel_init(&channel, ends[1]);
    for (Message message; channel_receive(&channel, MOST_BYTES, &message); decode(message.body))
        assert(message.body.size <= MOST_BYTES);
    channel_free(&channel);
    close(ends[1]);
    return 0;
}
