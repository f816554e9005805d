/* spread_window.h: runs a window that has no partition on all distributions. */
#pragma once
#include "control-node/optimizer/path.h"

/* NULL if its rows are few, or its functions need them all in one place. */
Relation *plan_spread_window(Planner *planner, Rel *window, Relation *input);
