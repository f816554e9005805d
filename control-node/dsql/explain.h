/* explain.h: a plan as EXPLAIN's <dsql_query> XML. */
#pragma once
#include "common/base/error.h"
#include "common/base/list.h"
#include "proto/monitor.pb-c.h"
#include "proto/plan.pb-c.h"

/* `measures` is NULL, or has what each step did when the plan ran. Step n fills TEMP_ID_<n + 1>.
 * The text lives in `arena`. NULL on an error. */
const char *explain_xml(Arena *arena, const Plan *plan, Text statement, uint32_t node_count,
                        StepMeasure *const *measures, Error *error);

/* One <dsql_operation>. */
typedef struct {
    const char *type, *place, *sql;
    int32_t step;         /* the plan's, or -1 if it only names, creates or drops a table */
    uint32_t result_step; /* the same, except for a RETURN whose rows the control node then sorts or limits */
} ExplainedOperation;
typedef LIST(ExplainedOperation) ExplainedOperations;

/* The same operations as the XML has. */
ExplainedOperations explain_operations(Arena *arena, const Plan *plan);

/* The first read of files below an operator, or NULL. */
const PlanFile *files_read(const Plan *plan, const PlanOperator *op);
