/* plans.h: runs a SELECT, and keeps its plan with the instruction for the next run.
 * A plan holds the parts that it reads and the values of its variables, so it serves again only while both are the
 * same. */
#pragma once
#include "control-node/session/state.h"

typedef struct {
    BoundSelect bound;
    const Plan *plan; /* NULL until plan_run */
    KeptPlan *kept;   /* where they live, unless that is the frame's scratch arena */
} Selection;

/* Call these inside one statement. The first binds the current instruction, unless its kept plan is still good. */
MUST_CHECK bool plan_find(Frame *frame, Selection *selection, Error *error);
MUST_CHECK bool plan_run(Frame *frame, Selection *selection, Sink *sink, Error *error);
