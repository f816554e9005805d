/* bulk_copy.h: a driver's bulk copy. The batch INSERT BULK names the table, and the next request brings the rows. */
#pragma once
#include "control-node/session/session.h"

typedef struct {
    const ResultColumn *columns;
    uint32_t column_count, row_count;
    const Value *cells; /* row after row */
} BulkRows;

typedef struct BulkSource BulkSource;
struct BulkSource {
    /* The next rows, which last until the next call; none at the end. */
    bool (*next)(BulkSource *source, BulkRows *rows, Error *error);
};

/* Inserts the rows as one statement. It may stop reading on an error. */
void session_bulk_copy(Session *session, BulkSource *source, Reply *reply);
