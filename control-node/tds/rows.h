/* rows.h: turns column batches into TDS's row tokens. */
#pragma once
#include "control-node/session/session.h"
#include "control-node/tds/columns.h"

typedef struct {
    WireColumn *columns;
    uint32_t column_count;
    bool has_bitmap_rows;
} RowFormat;

/* Appends TOKEN_COLUMNS, and gives the format, in `arena`, of the rows that may follow. */
RowFormat rows_describe(GString *out, Arena *arena, const ResultColumn *columns, uint32_t count, Dialect dialect);

/* How many of the batch's rows to encode at a time, so that huge values do not fill memory. At least 1. */
uint32_t rows_at_a_time(const RowFormat *format, Batch *batch);

void rows_encode(GString *out, Arena *scratch, const RowFormat *format, Batch *batch, uint32_t first, uint32_t count);

/* Appends TOKEN_RETURN_VALUE for an OUTPUT argument. */
void rows_return_value(GString *out, const Argument *argument, uint32_t position, Dialect dialect);
