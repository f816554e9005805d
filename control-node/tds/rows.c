/* rows.c: see rows.h. Rows are written a column at a time, so that each loop is specialized for one layout:
 * a first pass adds up each row's size, which gives every row a cursor for the second. */
#include "control-node/tds/rows.h"

#include "control-node/tds/tokens.h"

#define SPECIALIZED static inline __attribute__((always_inline))

RowFormat rows_describe(GString *out, Arena *arena, const ResultColumn *columns, uint32_t count, Dialect dialect) {
    RowFormat format = {RAW_ARRAY(arena, WireColumn, count), count, dialect.version >= TDS_7_3B};
    put_number(out, TOKEN_COLUMNS, 1);
    put_number(out, count, 2);
    for (uint32_t i = 0; i < count; i++) {
        format.columns[i] = wire_column(columns[i].type, columns[i].nullable, dialect);
        wire_describe(out, &format.columns[i], columns[i].nullable);
        put_name(out, columns[i].name);
    }
    return format;
}

static size_t longest_value(const Vector *vector, Arena *arena) {
    vector = vector_flatten(arena, vector);
    size_t longest = 0;
    for (uint32_t i = 0; i < vector->count; i++)
        longest = MAX(longest, vector->texts[i].size);
    return longest;
}

uint32_t rows_at_a_time(const RowFormat *format, Batch *batch) {
    enum { AIM_BYTES = 4 << 20 };
    size_t row_bytes = 1;
    for (uint32_t i = 0; i < format->column_count; i++) {
        const WireColumn *column = &format->columns[i];
        bool unbounded = column->frame == FRAME_CHUNKED && batch_column(batch, i)->rep == REP_TEXT;
        row_bytes += unbounded ? longest_value(batch_column(batch, i), batch->arena) : column->size;
    }
    return (uint32_t)MAX(1, AIM_BYTES / row_bytes);
}

/* The bytes of a frame's length, which are all that a NULL takes in a row without a bitmap. */
static const uint8_t length_bytes[] = {[FRAME_BYTE] = 1, [FRAME_SHORT] = 2, [FRAME_LONG] = 4, [FRAME_CHUNKED] = 8};

enum { CHUNK_LENGTH_BYTES = 4 };

SPECIALIZED size_t body_size(Frame frame, Text bytes) {
    return frame == FRAME_SHORT ? MIN(bytes.size, UINT16_MAX - 1) : bytes.size;
}

static size_t framed_size(Frame frame, Text bytes) {
    size_t chunk_lengths = frame == FRAME_CHUNKED ? 1 + (bytes.size > 0) : 0;
    return length_bytes[frame] + body_size(frame, bytes) + chunk_lengths * CHUNK_LENGTH_BYTES;
}

static void add_sizes(size_t *restrict sizes, uint32_t rows, const WireColumn *column, WireValues values,
                      size_t null_size) {
    size_t word_size = length_bytes[column->frame] + column->size;
    for (uint32_t i = 0; i < rows; i++) {
        if (values.nulls && values.nulls[i])
            sizes[i] += null_size;
        else
            sizes[i] += values.words ? word_size : framed_size(column->frame, values.bytes[i]);
    }
}

SPECIALIZED char *put(char *at, uint64_t number, size_t size) {
    memcpy(at, &number, size);
    return at + size;
}

SPECIALIZED void write_words_of(size_t size, char **cursors, uint32_t rows, bool has_length, WireValues values) {
    for (uint32_t i = 0; i < rows; i++) {
        if (values.nulls && values.nulls[i])
            continue;
        char *at = cursors[i];
        *at = (char)size; /* the value overwrites it if the type is fixed */
        cursors[i] = put(at + has_length, values.words[i], size);
    }
}

static void write_words(char **cursors, uint32_t rows, const WireColumn *column, WireValues values) {
    bool has_length = column->frame == FRAME_BYTE;
    if (column->size == 8)
        write_words_of(8, cursors, rows, has_length, values);
    else if (column->size == 4)
        write_words_of(4, cursors, rows, has_length, values);
    else if (column->size == 3)
        write_words_of(3, cursors, rows, has_length, values);
    else
        write_words_of(column->size, cursors, rows, has_length, values);
}

SPECIALIZED void write_bytes_in(Frame frame, char **cursors, uint32_t rows, WireValues values) {
    for (uint32_t i = 0; i < rows; i++) {
        if (values.nulls && values.nulls[i])
            continue;
        size_t size = body_size(frame, values.bytes[i]);
        char *at = put(cursors[i], size, length_bytes[frame]);
        if (frame == FRAME_CHUNKED && size)
            at = put(at, size, CHUNK_LENGTH_BYTES);
        at = mempcpy(at, values.bytes[i].data, size);
        cursors[i] = frame == FRAME_CHUNKED ? put(at, 0, CHUNK_LENGTH_BYTES) : at;
    }
}

static void write_bytes(char **cursors, uint32_t rows, Frame frame, WireValues values) {
    if (frame == FRAME_BYTE)
        write_bytes_in(FRAME_BYTE, cursors, rows, values);
    else if (frame == FRAME_SHORT)
        write_bytes_in(FRAME_SHORT, cursors, rows, values);
    else
        write_bytes_in(frame, cursors, rows, values);
}

static void write_nulls(char **cursors, uint32_t rows, Frame frame, const uint8_t *nulls) {
    uint64_t marker = frame == FRAME_SHORT || frame == FRAME_CHUNKED ? UINT64_MAX : 0;
    for (uint32_t i = 0; i < rows; i++)
        if (nulls[i])
            cursors[i] = put(cursors[i], marker, length_bytes[frame]);
}

/* Makes room for the rows, and writes each one's token and, if `bitmap_bytes`, which of its columns are NULL. */
static char **begin_rows(GString *out, Arena *scratch, const size_t *sizes, uint32_t rows, size_t bitmap_bytes) {
    size_t start = out->len, total = rows * (1 + bitmap_bytes);
    for (uint32_t i = 0; i < rows; i++)
        total += sizes[i];
    char *at = g_string_set_size(out, start + total)->str + start;
    char **cursors = RAW_ARRAY(scratch, char *, rows);
    for (uint32_t i = 0; i < rows; i++) {
        *at++ = (char)(bitmap_bytes ? TOKEN_BITMAP_ROW : TOKEN_ROW);
        cursors[i] = at;
        at += bitmap_bytes + sizes[i];
    }
    return cursors;
}

static void write_bitmaps(char **cursors, uint32_t rows, const WireValues *values, uint32_t column_count) {
    for (uint32_t first = 0; first < column_count; first += 8) {
        for (uint32_t i = 0; i < rows; i++)
            *cursors[i]++ = 0;
        for (uint32_t c = first; c < MIN(first + 8, column_count); c++)
            for (uint32_t i = 0; values[c].nulls && i < rows; i++)
                cursors[i][-1] |= (char)(values[c].nulls[i] << c % 8);
    }
}

void rows_encode(GString *out, Arena *scratch, const RowFormat *format, Batch *batch, uint32_t first, uint32_t count) {
    WireValues *values = RAW_ARRAY(scratch, WireValues, format->column_count);
    bool with_bitmap = false;
    for (uint32_t c = 0; c < format->column_count; c++) {
        const Vector *vector = batch_column(batch, c);
        if (count < batch->rows)
            vector = vector_slice(scratch, vector, first, count);
        values[c] = wire_values(scratch, &format->columns[c], vector);
        with_bitmap |= values[c].nulls && format->has_bitmap_rows;
    }
    size_t *sizes = NEW_ARRAY(scratch, size_t, count);
    for (uint32_t c = 0; c < format->column_count; c++)
        add_sizes(sizes, count, &format->columns[c], values[c],
                  with_bitmap ? 0 : length_bytes[format->columns[c].frame]);
    char **cursors = begin_rows(out, scratch, sizes, count, with_bitmap ? (format->column_count + 7) / 8 : 0);
    if (with_bitmap)
        write_bitmaps(cursors, count, values, format->column_count);
    for (uint32_t c = 0; c < format->column_count; c++) {
        if (values[c].nulls && !with_bitmap)
            write_nulls(cursors, count, format->columns[c].frame, values[c].nulls);
        if (values[c].words)
            write_words(cursors, count, &format->columns[c], values[c]);
        else
            write_bytes(cursors, count, format->columns[c].frame, values[c]);
    }
}

void rows_return_value(GString *out, const Argument *argument, uint32_t position, Dialect dialect) {
    enum { OF_PARAMETER = 1 };
    SCOPED_ARENA(arena);
    WireColumn column = wire_column(argument->type, true, dialect);
    put_number(out, TOKEN_RETURN_VALUE, 1);
    put_number(out, position, 2);
    put_name(out, argument->name ? argument->name : "");
    put_number(out, OF_PARAMETER, 1);
    wire_describe(out, &column, true);
    /* The value is laid out as in a row of one column, less the row's token. */
    size_t row = out->len;
    const Vector *vector = vector_constant(&arena, argument->type, argument->value, 1);
    rows_encode(out, &arena, &(RowFormat){&column, 1}, batch_new(&arena, &vector, 1, 1), 0, 1);
    g_string_erase(out, (gssize)row, 1);
}
