/* bulk.c: see bulk.h. */
#include "control-node/tds/bulk.h"

enum { MOST_COLUMNS = 1024, HELD_VALUES = 1 << 20, HELD_TEXT_BYTES = 64 << 20, BLOB_TIMESTAMP_BYTES = 8 };

static bool read_columns(BulkReader *bulk, Reader *reader, Error *error) {
    bool is_header = take_number(reader, 1) == TOKEN_COLUMNS;
    uint32_t count = take_number(reader, 2);
    if (!reader->overran && (!is_header || !count || count > MOST_COLUMNS))
        return error_set(error, ERR_PROTOCOL, "A bulk copy must start by describing 1 to %d columns.", MOST_COLUMNS);
    IncomingType *types = NEW_ARRAY(&bulk->arena, IncomingType, count);
    bulk->columns = NEW_ARRAY(&bulk->arena, ResultColumn, count);
    for (uint32_t i = 0; i < count && !reader->overran; i++) {
        take_bytes(reader, 4 + 2); /* the user type and flags */
        if (!incoming_type(reader, &types[i], error))
            return false;
        if (types[i].is_old_blob)
            take_bytes(reader, 2 * take_number(reader, 2)); /* the table's name */
        bulk->columns[i] = (ResultColumn){take_name(&bulk->arena, reader), types[i].type, true};
        if (types[i].type.length) /* Only the table's own length counts. */
            bulk->columns[i].type.length = LENGTH_MAX;
    }
    if (reader->overran)
        return true;
    bulk->types = types;
    bulk->column_count = count;
    bulk->most_rows = HELD_VALUES / count;
    bulk->values = g_new(Value, HELD_VALUES);
    return true;
}

/* In a row, an old blob comes after a pointer, which is empty for NULL. */
static bool skip_blob_pointer(Reader *reader) {
    size_t size = take_number(reader, 1);
    take_bytes(reader, size ? size + BLOB_TIMESTAMP_BYTES : 0);
    return size;
}

static bool read_row(BulkReader *bulk, Reader *reader, Error *error) {
    uint32_t token = take_number(reader, 1);
    bulk->ended = token == TOKEN_DONE;
    if (bulk->ended || reader->overran)
        return true;
    if (token != TOKEN_ROW && token != TOKEN_BITMAP_ROW)
        return error_set(error, ERR_PROTOCOL, "A bulk copy holds the token 0x%02X where a row should start.", token);
    Text nulls = take_bytes(reader, token == TOKEN_BITMAP_ROW ? (bulk->column_count + 7) / 8 : 0);
    for (uint32_t c = 0; c < bulk->column_count && !reader->overran; c++) {
        Value *value = &bulk->values[bulk->rows * bulk->column_count + c];
        Error cause;
        if ((nulls.size && nulls.data[c / 8] >> c % 8 & 1) ||
            (bulk->types[c].is_old_blob && !skip_blob_pointer(reader)))
            *value = NULL_VALUE;
        else if (!incoming_value(&bulk->row_arena, reader, &bulk->types[c], value, &cause))
            return error_set(error, cause.number, "Bulk copy, row %" G_GUINT64_FORMAT ", column %u: %s",
                             bulk->rows_before + bulk->rows + 1, c + 1, cause.message);
    }
    bulk->rows += !reader->overran;
    return true;
}

bool bulk_read(BulkReader *bulk, Text bytes, size_t *used, Error *error) {
    Reader reader = {bytes};
    for (*used = 0; !bulk->ended && !bulk_is_full(bulk); *used = reader.at) {
        ArenaMark mark = arena_mark(&bulk->row_arena);
        if (!(bulk->types ? read_row(bulk, &reader, error) : read_columns(bulk, &reader, error)))
            return false;
        if (reader.overran) {
            arena_rewind(&bulk->row_arena, mark);
            return true;
        }
    }
    if (bulk->ended) /* Clients disagree on the length of the closing DONE. */
        *used = bytes.size;
    return true;
}

bool bulk_is_full(const BulkReader *bulk) {
    return bulk->rows && (bulk->rows == bulk->most_rows || bulk->row_arena.held_bytes > HELD_TEXT_BYTES);
}

void bulk_forget_rows(BulkReader *bulk) {
    bulk->rows_before += bulk->rows;
    bulk->rows = 0;
    arena_free(&bulk->row_arena);
}

void bulk_free(BulkReader *bulk) {
    g_free(bulk->values);
    arena_free(&bulk->row_arena);
    arena_free(&bulk->arena);
}
