/* rows.h: a result that the session keeps in memory, for a cursor, INSERT ... EXEC or a subquery's value. */
#pragma once
#include "control-node/session/state.h"

typedef struct HeldRows {
    Sink sink; /* appends, and fails once the session's budget is spent */
    Arena arena;
    ResultColumnList columns;
    Value *cells; /* row after row */
    uint32_t count;
    size_t capacity; /* in cells */
} HeldRows;

HeldRows rows_hold(Session *session);
void rows_describe_as(HeldRows *rows, const ResultColumn *columns, uint32_t count);

/* Binds and runs a query into empty rows, inside a statement. */
MUST_CHECK bool rows_select(HeldRows *rows, Frame *frame, const AstQuery *query, AstOptions options, Error *error);

/* As the binder takes them. */
BindObject rows_as_object(const HeldRows *rows, const char *name);

/* It is empty afterwards, and may be used again. */
void rows_release(HeldRows *rows);

#define SCOPED_ROWS(name, session) __attribute__((cleanup(rows_release))) HeldRows name = rows_hold(session)

/* One row as a batch, in `arena`. */
Batch *batch_of_row(Arena *arena, ResultColumnList columns, const Value *row);
