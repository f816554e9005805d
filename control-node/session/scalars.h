/* scalars.h: computes the values in SET, IF, PRINT and their like. Text lasts until the frame's next instruction.
 * Only an expression with a subquery goes through the optimizer. One that runs again and does not depend on the
 * catalog is prepared: bound once, with its variables read at each run. */
#pragma once
#include "control-node/session/frame.h"

/* The current instruction's expression, as `type`. TYPE_BOOLEAN means that it is a condition. */
MUST_CHECK bool instruction_evaluate(Frame *frame, Type type, Value *value, Error *error);

MUST_CHECK bool frame_evaluate(Frame *frame, const AstExpr *expr, Typed *result, Error *error);
MUST_CHECK bool frame_evaluate_as(Frame *frame, const AstExpr *expr, Type type, Value *value, Error *error);

/* NULL becomes "". */
MUST_CHECK bool frame_evaluate_string(Frame *frame, const AstExpr *expr, const char **string, Error *error);

/* One row of expressions, which is all there is to a scalar or to a SELECT with no table. */
struct Prepared {
    uint64_t options; /* those that it was bound under */
    HostCalls calls;
    ExprList exprs;
    ResultColumnList columns;
};

/* Fills `exprs` and `columns` for the current instruction, in the context's arena, or returns false. */
typedef bool Preparer(Frame *frame, const BindContext *context, Prepared *prepared, const void *argument);

/* The current instruction's prepared form, or NULL if it has none. It is made on the instruction's second run. */
const Prepared *instruction_prepared(Frame *frame, Preparer *prepare, const void *argument);

/* Computes an expression that reads no column. */
MUST_CHECK bool frame_compute(Frame *frame, const Expr *expr, Value *value, Error *error);
