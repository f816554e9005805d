/* sample.h: estimates from a table's sampled rows, which show how its columns go together. */
#pragma once
#include "common/vector/vector.h"
#include "control-node/optimizer/planner.h"

/* The share of a REL_TABLE's rows that meet the conditions. It leaves the sampled ones in its columns' facts. */
double sample_selectivity(Planner *planner, const Rel *table, ExprList conditions);

/* How many combinations of values these columns of one scan have, or MANY if its sample cannot tell. */
double sample_combinations(Planner *planner, ColumnList columns);

/* The column in the sampled rows that meet its scan's conditions, or NULL. */
const Vector *sample_values(Planner *planner, ColumnId column);
