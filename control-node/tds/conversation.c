/* conversation.c: see conversation.h. */
#include "control-node/tds/conversation.h"

#include "control-node/tds/request.h"

enum { REQUEST_MOST_MEGABYTES = 256, KEPT_BYTES = 1 << 20 };

typedef struct {
    Watched watched;
    Watch *watch;
    Arena arena; /* of one request */
} Conversation;

static void run_sql(Conversation *conversation, Text sql) {
    watch_begin(conversation->watch, &conversation->watched);
    session_run(conversation->watched.session, sql, &conversation->watched.responder->reply);
    watch_end(conversation->watch, &conversation->watched);
}

static bool serve_batch(Conversation *conversation, Text body, Error *error) {
    Text sql;
    if (!request_read_batch(&conversation->arena, body, &sql, error))
        return false;
    run_sql(conversation, sql);
    return true;
}

static bool serve_transaction(Conversation *conversation, Text body, Error *error) {
    Text sql;
    if (!request_read_transaction(&conversation->arena, body, &sql, error))
        return false;
    conversation->watched.responder->single_done = true;
    run_sql(conversation, sql);
    return true;
}

static bool serve(Conversation *conversation, const Message *request, Error *error) {
    if (request->status & STATUS_RESET_KEEP_TRANSACTION)
        return error_set(error, ERR_NOT_SUPPORTED, "Resetting a session inside a transaction is not supported.");
    if (request->status & STATUS_RESET) {
        session_reset(conversation->watched.session);
        responder_note_reset(conversation->watched.responder);
    }
    if (request->status & STATUS_IGNORE)
        return true;
    if (request->too_large)
        return error_set(error, ERR_PROTOCOL, "The request is larger than the limit of %d MB.", REQUEST_MOST_MEGABYTES);
    switch (request->type) {
    case PACKET_BATCH:
        return serve_batch(conversation, request->body, error);
    case PACKET_TRANSACTION:
        return serve_transaction(conversation, request->body, error);
    case PACKET_RPC:
        return error_set(error, ERR_NOT_SUPPORTED,
                         "Remote procedure calls, which drivers use for parameters, are not supported. Send SQL text.");
    case PACKET_BULK:
        return error_set(error, ERR_NOT_SUPPORTED, "Bulk copy from a client is not supported. Use COPY INTO.");
    default:
        return error_set(error, ERR_PROTOCOL, "The client sent a message of the unexpected type %u.", request->type);
    }
}

/* An interrupted reply must never pass for a whole one, so it is ended only for a client that did ask to cancel. */
static bool end_reply(Conversation *conversation) {
    Responder *responder = conversation->watched.responder;
    if (!atomic_load(&responder->interrupted)) {
        responder_finish(responder);
        return true;
    }
    Message next;
    if (!channel_receive(responder->channel, 0, &next) || next.type != PACKET_ATTENTION)
        return false;
    session_resume(conversation->watched.session);
    responder_finish(responder);
    responder_confirm_cancel(responder);
    return true;
}

void conversation_run(Session *session, Responder *responder, Watch *watch) {
    Conversation conversation = {{session, responder}, watch};
    Message request;
    while (channel_receive(responder->channel, (size_t)REQUEST_MOST_MEGABYTES << 20, &request)) {
        if (request.type == PACKET_ATTENTION) {
            responder_confirm_cancel(responder);
            continue;
        }
        Error error;
        if (!serve(&conversation, &request, &error))
            responder_refuse(responder, &error);
        if (!end_reply(&conversation))
            break;
        if (conversation.arena.held_bytes > KEPT_BYTES)
            arena_free(&conversation.arena);
        arena_reset(&conversation.arena);
    }
    arena_free(&conversation.arena);
}
