/* Links and calls between two ends in this process. */
#include "common/net/call.h"
#include "tests/unit/test.h"

enum { CHUNKS = 12, CHUNK_BYTES = 3 << 20 };

typedef struct {
    Loop *loop;
    Network *server, *client;
    Link *link;
} Pair;

/* Far more than a socket takes at once, so most of it is queued. */
static bool answer_with_chunks(void *owner UNUSED, Link *link, const Frame *frame) {
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    Error error;
    for (int i = 0; i < CHUNKS; i++) {
        memset(chunk, i, CHUNK_BYTES);
        NodeMessage part = NODE_MESSAGE(_NOT_SET, .answers = frame->message->call, .more = true);
        if (!link_send_with(link, &part, (Text[]){{chunk, i}, {chunk, CHUNK_BYTES - i}}, 2, &error))
            link_close(link);
    }
    error_set(&error, ERR_IO, "That is all.");
    call_answer(link, frame->message, NODE_MESSAGE(_NOT_SET), &error);
    return true;
}

static Pair connect_with(const char *secret) {
    Pair pair = {loop_new("test")};
    Error error;
    uint16_t port;
    pair.server = network_new(pair.loop, "the secret", 0, (LinkHandlers){answer_with_chunks});
    pair.client = network_new(pair.loop, secret, 1, (LinkHandlers){0});
    assert_true(network_listen(pair.server, &port, &error));
    pair.link = network_connect(pair.client, port);
    loop_start(pair.loop);
    return pair;
}

static void disconnect(Pair pair, Call *call) {
    call_free(call);
    loop_halt(pair.loop);
    network_free(pair.client);
    network_free(pair.server);
    link_unref(pair.link);
    loop_free(pair.loop);
}

TEST(large_answers_arrive_whole_and_in_order) {
    Pair pair = connect_with("the secret");
    Call *call = call_start(pair.link, NODE_MESSAGE(CHECK, .check = true));
    Error error;
    for (int i = 0; i < CHUNKS; i++) {
        const Frame *answer = call_wait(call, NULL, 0, &error);
        assert_non_null(answer);
        assert_int_equal(answer->payload.size, CHUNK_BYTES);
        assert_int_equal(answer->payload.data[0], i);
        assert_true(memcmp(answer->payload.data, answer->payload.data + 1, CHUNK_BYTES - 1) == 0);
    }
    assert_null(call_wait(call, NULL, 0, &error));
    assert_int_equal(error.number, ERR_IO);
    assert_string_equal(error.message, "That is all.");
    disconnect(pair, call);
}

TEST(a_caller_with_another_secret_gets_no_answer) {
    Pair pair = connect_with("another secret");
    Call *call = call_start(pair.link, NODE_MESSAGE(CHECK, .check = true));
    Error error;
    assert_null(call_wait(call, NULL, 0, &error));
    assert_int_equal(error.number, ERR_REQUEST_LOST);
    assert_false(link_is_open(pair.link));
    disconnect(pair, call);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(large_answers_arrive_whole_and_in_order),
                                       cmocka_unit_test(a_caller_with_another_secret_gets_no_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
