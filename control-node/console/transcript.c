/* transcript.c: see transcript.h. */
#include "control-node/console/transcript.h"

#include <glib.h>

#include "common/types/collation.h"

enum { MOST_ROWS = 1000, MOST_EVENTS = 1000, MOST_BYTES = 16 << 20, BYTES_PER_VALUE = 64 };

typedef struct {
    Reply reply;
    json_t *events;
    json_t *result; /* the open one, or NULL */
    int64_t rows, omitted, room_bytes;
} Transcript;

static json_t *json_text(Text text) {
    json_t *string = json_stringn(text.data, text.size);
    g_autofree char *valid = string ? NULL : g_utf8_make_valid(text.data, (gssize)text.size);
    return string ? string : json_string(valid);
}

/* An error is kept past the limit, though not without end. Returns the event if it is kept. */
static json_t *add_event(Transcript *transcript, json_t *event, bool is_error) {
    if (json_array_size(transcript->events) < MOST_EVENTS * (1u + is_error)) {
        json_array_append_new(transcript->events, event);
        return event;
    }
    transcript->omitted++;
    json_decref(event);
    return NULL;
}

static void on_columns(Reply *reply, const ResultColumn *columns, uint32_t count) {
    Transcript *transcript = (Transcript *)reply;
    SCOPED_ARENA(arena);
    json_t *list = json_array();
    for (uint32_t i = 0; i < count && (transcript->room_bytes -= BYTES_PER_VALUE) > 0; i++)
        json_array_append_new(list, json_pack("{so ss sb}", "name", json_text(text_of(columns[i].name)), "type",
                                              type_spelling(&arena, columns[i].type), "numeric",
                                              type_is_number(columns[i].type)));
    transcript->result = add_event(transcript, json_pack("{so s[] si}", "columns", list, "rows", "count", 0), false);
    transcript->rows = 0;
}

static json_t *json_cell(Transcript *transcript, Arena *arena, const Vector *vector, uint32_t row) {
    Value value = vector_value(vector, row);
    transcript->room_bytes -= BYTES_PER_VALUE;
    if (value.is_null)
        return json_null();
    Text text = type_is_text(vector->type) ? value.text : text_of(value_display(arena, vector->type, value));
    transcript->room_bytes -= (int64_t)text.size;
    return transcript->room_bytes < -MOST_BYTES ? json_string("(too long to show)") : json_text(text);
}

static void on_rows(Reply *reply, Batch *batch) {
    Transcript *transcript = (Transcript *)reply;
    if (!transcript->result)
        return;
    SCOPED_ARENA(arena);
    json_t *rows = json_object_get(transcript->result, "rows");
    for (uint32_t row = 0; row < batch->rows && json_array_size(rows) < MOST_ROWS && transcript->room_bytes > 0;
         row++) {
        json_t *cells = json_array();
        for (uint32_t column = 0; column < batch->column_count; column++)
            json_array_append_new(cells, json_cell(transcript, &arena, batch_column(batch, column), row));
        json_array_append_new(rows, cells);
    }
    json_integer_set(json_object_get(transcript->result, "count"), transcript->rows += batch->rows);
}

static void on_done(Reply *reply, Completion completion) {
    Transcript *transcript = (Transcript *)reply;
    if (completion.has_count && completion.command != COMMAND_SELECT && !transcript->result)
        add_event(transcript, json_pack("{sI}", "affected", (json_int_t)completion.count), false);
    transcript->result = NULL;
}

static void on_message(Reply *reply, const Error *error, const char *procedure UNUSED) {
    json_t *event = json_pack("{so si si si}", "message", json_text(text_of(error->message)), "number", error->number,
                              "severity", error->severity, "line", error->line);
    add_event((Transcript *)reply, event, error->severity > 10);
}

static void ignore_status(Reply *reply UNUSED, int32_t status UNUSED) {}
static void ignore_database(Reply *reply UNUSED, const char *name UNUSED) {}
static void ignore_transaction(Reply *reply UNUSED, TransactionEvent event UNUSED, uint64_t id UNUSED) {}

json_t *transcript_of(Session *session, Text batch) {
    Transcript transcript = {{.columns = on_columns,
                              .rows = on_rows,
                              .done = on_done,
                              .message = on_message,
                              .return_status = ignore_status,
                              .database_changed = ignore_database,
                              .transaction_changed = ignore_transaction},
                             json_array(),
                             .room_bytes = MOST_BYTES};
    int64_t started = g_get_monotonic_time();
    session_run(session, batch, &transcript.reply);
    return json_pack("{so sI so sf}", "events", transcript.events, "omitted", (json_int_t)transcript.omitted,
                     "database", json_text(text_of(session_database(session))), "milliseconds",
                     (double)(g_get_monotonic_time() - started) / 1000);
}
