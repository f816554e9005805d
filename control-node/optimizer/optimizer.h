/* optimizer.h: turns a bound query into a distributed plan. README.md in this folder argues the design. */
#pragma once
#include "control-node/algebra/rel.h"

typedef struct {
    uint32_t node_count;
    bool explaining;      /* also name the columns */
    int64_t memory_bytes; /* of each node; 0 for plenty */
} PlanOptions;

/* Rewrites `query` in place. The plan lives in its arena and borrows its tables' parts. NULL on an error. */
Plan *optimize(Query *query, PlanOptions options, Error *error);
