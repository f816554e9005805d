/* results.h: takes a statement's rows to the client, or to the variables that it assigns. */
#pragma once
#include "control-node/session/frame.h"

typedef struct Delivery {
    Sink sink;
    Frame *frame;
    BoundResult result;
    const BindContext *context; /* for assignments */
    uint64_t count;
    bool described;
    Arena arena;     /* for assignments */
    Value *last_row; /* not yet assigned */
} Delivery;

Delivery delivery_start(Frame *frame, BoundResult result);

/* Call it inside the statement, with whether all rows came. Returns whether all is well. */
bool delivery_finish(Delivery *delivery, bool succeeded, Error *error);

/* A whole result of one row, or none if `row` is NULL, and its end. */
MUST_CHECK bool deliver_row(Frame *frame, ResultColumnList columns, const Value *row, Error *error);

/* The same for all the rows of a BIND_SYSTEM_VIEW. */
MUST_CHECK bool deliver_view(Frame *frame, const BindObject *view, Error *error);
