/* rows.h: a result that the session keeps in memory, for a cursor, INSERT ... EXEC or a subquery's value. */
#pragma once
#include "control-node/session/state.h"

typedef struct {
    Sink sink; /* appends, and fails once the session's budget is spent */
    Arena arena;
    ResultColumnList columns;
    Value *cells; /* row after row */
    uint32_t count;
    size_t capacity; /* in cells */
} HeldRows;

HeldRows rows_hold(Session *session);
void rows_describe_as(HeldRows *rows, const ResultColumn *columns, uint32_t count);

/* It is empty afterwards, and may be used again. */
void rows_release(HeldRows *rows);

#define SCOPED_ROWS(name, session) __attribute__((cleanup(rows_release))) HeldRows name = rows_hold(session)

/* One row as a batch, in `arena`. */
Batch *batch_of_row(Arena *arena, ResultColumnList columns, const Value *row);
