/* fuzz_tds.c: any bytes from a client, through the packet framing and every message decoder. */
#include <sys/socket.h>
#include <unistd.h>

#include "control-node/tds/channel.h"
#include "control-node/tds/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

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
