/* responder.c: see responder.h. */
#include "control-node/tds/responder.h"

enum { SEND_BYTES = 64 << 10, KEPT_BYTES = 1 << 20 };

static bool is_listening(const Responder *responder) {
    return !atomic_load_explicit(&responder->interrupted, memory_order_relaxed) && !responder->channel->broken;
}

/* The buffer, ready for another token. */
static GString *next_token(Responder *responder) {
    if (responder->held.token) {
        responder->held.status |= DONE_MORE;
        token_done(responder->tokens, responder->held);
        responder->held = (Done){0};
    }
    if (responder->tokens->len >= SEND_BYTES)
        channel_send(responder->channel, responder->tokens, false);
    return responder->tokens;
}

static void send_columns(Reply *reply, const ResultColumn *columns, uint32_t count) {
    Responder *responder = (Responder *)reply;
    if (!is_listening(responder))
        return;
    arena_reset(&responder->arena);
    responder->format = rows_describe(next_token(responder), &responder->arena, columns, count, responder->dialect);
}

static void send_rows(Reply *reply, Batch *batch) {
    Responder *responder = (Responder *)reply;
    if (!is_listening(responder))
        return;
    uint32_t step = rows_at_a_time(&responder->format, batch);
    ArenaMark mark = arena_mark(&responder->arena);
    for (uint32_t first = 0; first < batch->rows && is_listening(responder); first += step) {
        rows_encode(next_token(responder), &responder->arena, &responder->format, batch, first,
                    MIN(step, batch->rows - first));
        arena_rewind(&responder->arena, mark);
    }
}

static void send_done(Reply *reply, Completion completion) {
    static const uint16_t commands[] = {
        [COMMAND_SELECT] = 0xC1, [COMMAND_SELECT_INTO] = 0xC2, [COMMAND_INSERT] = 0xC3,       [COMMAND_DELETE] = 0xC4,
        [COMMAND_UPDATE] = 0xC5, [COMMAND_MERGE] = 0x117,      [COMMAND_CREATE_TABLE] = 0xC6, [COMMAND_EXECUTE] = 0xE0,
    };
    Responder *responder = (Responder *)reply;
    if (!is_listening(responder) || responder->single_done)
        return;
    next_token(responder);
    TdsToken outer = completion.command == COMMAND_EXECUTE ? TOKEN_DONE_PROCEDURE : TOKEN_DONE;
    responder->held = (Done){
        .token = completion.in_procedure ? TOKEN_DONE_IN_PROCEDURE : outer,
        .status = (completion.failed || responder->failed ? DONE_ERROR : 0) | (completion.has_count ? DONE_COUNT : 0),
        .command = commands[completion.command],
        .count = completion.count,
    };
    responder->failed = false;
}

static void send_message(Reply *reply, const Error *error, const char *procedure) {
    Responder *responder = (Responder *)reply;
    if (!is_listening(responder))
        return;
    token_message(next_token(responder), error, procedure);
    responder->failed |= error->severity > 10;
}

static void send_return_status(Reply *reply, int32_t status) {
    Responder *responder = (Responder *)reply;
    if (is_listening(responder))
        token_return_status(next_token(responder), status);
}

static void send_now(Reply *reply) {
    Responder *responder = (Responder *)reply;
    if (is_listening(responder))
        channel_flush(responder->channel, next_token(responder));
}

/* This and the next are sent after a cancel too: the client's picture of its session must stay true. */
static void send_database(Reply *reply, const char *name) {
    token_name_changed(next_token((Responder *)reply), CHANGE_DATABASE, name);
}

static void send_transaction(Reply *reply, TransactionEvent event, uint64_t id) {
    Responder *responder = (Responder *)reply;
    Text bytes = {(const char *)&id, sizeof id};
    GString *out = next_token(responder);
    if (event == TRANSACTION_BEGAN)
        token_bytes_changed(out, CHANGE_BEGIN, bytes, TEXT(""));
    else
        token_bytes_changed(out, event == TRANSACTION_COMMITTED ? CHANGE_COMMIT : CHANGE_ROLLBACK, TEXT(""), bytes);
    responder->transaction_id = event == TRANSACTION_BEGAN ? id : 0;
}

void responder_init(Responder *responder, Channel *channel) {
    *responder = (Responder){
        .reply = {.columns = send_columns,
                  .rows = send_rows,
                  .done = send_done,
                  .message = send_message,
                  .return_status = send_return_status,
                  .database_changed = send_database,
                  .transaction_changed = send_transaction,
                  .flush = send_now},
        .channel = channel,
        .tokens = g_string_new(""),
    };
}

void responder_free(Responder *responder) {
    g_string_free(responder->tokens, true);
    arena_free(&responder->arena);
}

void responder_refuse(Responder *responder, Error *error) {
    error->severity = error_severity(error->number);
    error->line = 1;
    send_message(&responder->reply, error, NULL);
}

void responder_end_call(Responder *responder, const RemoteCall *call, const int32_t *status) {
    if (status)
        send_return_status(&responder->reply, *status);
    for (uint32_t i = 0; status && is_listening(responder) && i < call->arguments.count; i++)
        if (call->arguments.items[i].is_output)
            rows_return_value(next_token(responder), &call->arguments.items[i], i, responder->dialect);
    send_done(&responder->reply, (Completion){COMMAND_EXECUTE});
}

void responder_note_reset(Responder *responder) {
    if (responder->transaction_id)
        send_transaction(&responder->reply, TRANSACTION_ROLLED_BACK, responder->transaction_id);
    token_bytes_changed(next_token(responder), CHANGE_RESET, TEXT(""), TEXT(""));
}

static void release_large_buffers(Responder *responder) {
    if (responder->tokens->allocated_len + responder->arena.held_bytes > KEPT_BYTES) {
        responder_free(responder);
        responder->tokens = g_string_new("");
    }
}

void responder_finish(Responder *responder) {
    if (!responder->held.token || responder->held.token == TOKEN_DONE_IN_PROCEDURE) {
        next_token(responder);
        responder->held = (Done){TOKEN_DONE, responder->failed ? DONE_ERROR : 0};
    }
    token_done(responder->tokens, responder->held);
    channel_send(responder->channel, responder->tokens, true);
    responder->held = (Done){0};
    responder->failed = responder->single_done = false;
    atomic_store(&responder->interrupted, false);
    release_large_buffers(responder);
}

void responder_confirm_cancel(Responder *responder) {
    responder->held = (Done){TOKEN_DONE, DONE_ATTENTION};
    responder_finish(responder);
}
