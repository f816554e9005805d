/* explain_operators.h: a step's operators as an indented list, with the rows expected of each. */
#pragma once
#include "control-node/dsql/explain_sql.h"

/* A line for each operator, above its inputs. A join's build side comes second. */
const char *explain_operators(const SqlWriter *writer, const PlanStep *step);
