/* steps.h: cuts the chosen paths at their moves into the steps of a plan. */
#pragma once
#include "control-node/optimizer/optimizer.h"
#include "control-node/optimizer/path.h"

/* `paths` has one for each of the query's targets. */
Plan *steps_of_targets(Query *query, PathList paths, PlanOptions options);
