/* bulk.h: decodes the rows of a bulk copy, which arrive in pieces that may end anywhere. */
#pragma once
#include "control-node/tds/incoming.h"

/* Zeroed, it is at the start of a message. */
typedef struct {
    IncomingType *types; /* NULL until the columns have arrived */
    ResultColumn *columns;
    uint32_t column_count;
    Value *values; /* row after row, with room for `most_rows` */
    uint32_t rows, most_rows;
    uint64_t rows_before; /* those taken already */
    bool ended;
    Arena arena, row_arena;
} BulkReader;

/* Decodes whole rows until the bytes run out or `bulk_is_full`. Sets how many bytes it `used`. */
MUST_CHECK bool bulk_read(BulkReader *bulk, Text bytes, size_t *used, Error *error);

bool bulk_is_full(const BulkReader *bulk);

/* Makes room for more. */
void bulk_forget_rows(BulkReader *bulk);

void bulk_free(BulkReader *bulk);
