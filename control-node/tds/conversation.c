/* conversation.c: see conversation.h. */
#include "control-node/tds/conversation.h"

#include "control-node/session/bulk_copy.h"
#include "control-node/tds/bulk.h"
#include "control-node/tds/request.h"

enum { REQUEST_MOST_MEGABYTES = 256, REQUEST_MOST_BYTES = REQUEST_MOST_MEGABYTES << 20, KEPT_BYTES = 1 << 20 };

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

static void run_call(Conversation *conversation, RemoteCall *call) {
    Responder *responder = conversation->watched.responder;
    int32_t status;
    bool returned = session_call(conversation->watched.session, call->procedure, call->arguments.items,
                                 call->arguments.count, &status, &responder->reply);
    responder_end_call(responder, call, returned ? &status : NULL);
}

/* A call that cannot be decoded ends the request, because nothing says where the next one starts. */
static bool serve_calls(Conversation *conversation, Text body, Error *error) {
    Responder *responder = conversation->watched.responder;
    Reader reader = request_after_headers(body);
    bool decoded;
    watch_begin(conversation->watch, &conversation->watched);
    do {
        RemoteCall call;
        arena_reset(&conversation->arena);
        if ((decoded = request_read_call(&conversation->arena, &reader, &call, error)))
            run_call(conversation, &call);
    } while (decoded && reader.at < body.size && !atomic_load(&responder->interrupted));
    watch_end(conversation->watch, &conversation->watched);
    return decoded;
}

static bool refuse_size(Error *error) {
    return error_set(error, ERR_PROTOCOL, "The request is larger than the limit of %d MB.", REQUEST_MOST_MEGABYTES);
}

typedef struct {
    BulkSource source;
    Conversation *conversation;
    Message *message;
    size_t used; /* of its body */
    BulkReader reader;
    bool is_watched;
} BulkCopy;

static bool receive_piece(BulkCopy *copy, Error *error) {
    Message *message = copy->message;
    bool received =
        channel_receive_more(copy->conversation->watched.responder->channel, copy->used, REQUEST_MOST_BYTES, message);
    copy->used = 0;
    if (!received || message->type != PACKET_BULK || message->status & STATUS_IGNORE)
        return error_set(error, ERR_PROTOCOL, "The client gave up its bulk copy.");
    return !message->too_large || refuse_size(error);
}

static bool fill_rows(BulkCopy *copy, Error *error) {
    for (const Message *message = copy->message;;) {
        size_t used;
        if (!bulk_read(&copy->reader, (Text){message->body.data + copy->used, message->body.size - copy->used}, &used,
                       error))
            return false;
        copy->used += used;
        if (bulk_is_full(&copy->reader))
            return true;
        if (message->status & STATUS_LAST)
            return copy->used == message->body.size ||
                   error_set(error, ERR_PROTOCOL, "The client's bulk copy ends in the middle of a row.");
        if (!receive_piece(copy, error))
            return false;
    }
}

static bool next_rows(BulkSource *source, BulkRows *rows, Error *error) {
    BulkCopy *copy = (BulkCopy *)source;
    bulk_forget_rows(&copy->reader);
    if (!fill_rows(copy, error))
        return false;
    /* Until the last piece has come, a readable socket means more rows and not a cancel. */
    if (copy->message->status & STATUS_LAST && !copy->is_watched) {
        copy->is_watched = true;
        watch_begin(copy->conversation->watch, &copy->conversation->watched);
    }
    *rows = (BulkRows){copy->reader.columns, copy->reader.column_count, copy->reader.rows, copy->reader.values};
    return true;
}

static void serve_bulk(Conversation *conversation, Message *message) {
    BulkCopy copy = {{next_rows}, conversation, message};
    session_bulk_copy(conversation->watched.session, &copy.source, &conversation->watched.responder->reply);
    if (copy.is_watched)
        watch_end(conversation->watch, &conversation->watched);
    bulk_free(&copy.reader);
}

/* A client reads no reply until it has sent the whole of its request. */
static bool skip_rest(Channel *channel, Message *message) {
    while (!(message->status & STATUS_LAST))
        if (!channel_receive_more(channel, channel->message->len, REQUEST_MOST_BYTES, message))
            return false;
    return true;
}

static bool serve(Conversation *conversation, Message *request, Error *error) {
    if (request->status & STATUS_RESET_KEEP_TRANSACTION)
        return error_set(error, ERR_NOT_SUPPORTED, "Resetting a session inside a transaction is not supported.");
    if (request->status & STATUS_RESET) {
        session_reset(conversation->watched.session);
        responder_note_reset(conversation->watched.responder);
    }
    if (request->status & STATUS_IGNORE)
        return true;
    if (request->too_large)
        return refuse_size(error);
    switch (request->type) {
    case PACKET_BATCH:
        return serve_batch(conversation, request->body, error);
    case PACKET_TRANSACTION:
        return serve_transaction(conversation, request->body, error);
    case PACKET_RPC:
        return serve_calls(conversation, request->body, error);
    case PACKET_BULK:
        serve_bulk(conversation, request);
        return true;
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
    while (channel_receive(responder->channel, REQUEST_MOST_BYTES, &request)) {
        if (request.type == PACKET_ATTENTION) {
            responder_confirm_cancel(responder);
            continue;
        }
        Error error;
        if (!serve(&conversation, &request, &error))
            responder_refuse(responder, &error);
        if (!skip_rest(responder->channel, &request) || !end_reply(&conversation))
            break;
        if (request.type == PACKET_ATTENTION) /* It broke into a bulk copy. */
            responder_confirm_cancel(responder);
        if (conversation.arena.held_bytes > KEPT_BYTES)
            arena_free(&conversation.arena);
        arena_reset(&conversation.arena);
    }
    arena_free(&conversation.arena);
}
