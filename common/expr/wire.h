/* wire.h: expressions in a plan message. */
#pragma once
#include "common/expr/expr.h"
#include "proto/plan.pb-c.h"

typedef LIST(PlanExpression *) PlanExpressionList;

/* Appends the expression after its arguments. Returns its reference: its index plus 1, so that 0 means none. */
uint32_t expr_to_plan(Arena *arena, PlanExpressionList *list, const Expr *expr);

/* Checks and rebuilds all of a plan's expressions, indexed by reference: element 0 is NULL. NULL on an error. */
const Expr **exprs_from_plan(Arena *arena, const Plan *plan, Error *error);
