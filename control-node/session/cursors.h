/* cursors.h: cursors. OPEN runs the query to its end and keeps the rows, so every cursor is static. */
#pragma once
#include "control-node/session/state.h"

StatementRunner run_declare_cursor, run_open_cursor, run_fetch, run_close_cursor, run_deallocate_cursor;

/* UPDATE or DELETE ... WHERE CURRENT OF, inside a statement. It names the row's key by variables "@ 0", "@ 1" ... */
MUST_CHECK bool cursor_write(Frame *frame, const AstStatement *statement, Completion *completion, Error *error);
const Expr *cursor_key_value(const Cursor *cursor, Arena *arena, const char *variable);

/* Those of the session, the frame and its callers. */
void cursors_close_all(Frame *frame);

/* CURSOR_STATUS: 1 if it has rows, 0 if it is open with none, -1 if closed, -2 for an empty variable, -3 if absent. */
int cursor_status(Frame *frame, const char *scope, const char *name);
