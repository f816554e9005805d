/* explain.h: a plan as EXPLAIN's <dsql_query> XML. */
#pragma once
#include "common/base/arena.h"
#include "common/base/error.h"
#include "proto/plan.pb-c.h"

/* The plan must have been made for explaining, with column names. Step n fills TEMP_ID_<n + 1>.
 * The text lives in `arena`. NULL on an error. */
const char *explain_xml(Arena *arena, const Plan *plan, Text statement, uint32_t node_count, Error *error);
