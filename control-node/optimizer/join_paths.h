/* join_paths.h: every way to run one join, with the moves that each needs. */
#pragma once
#include "control-node/optimizer/path.h"

typedef struct {
    JoinKind kind; /* as in the algebra */
    JoinHint hint;
    KeyPairList keys; /* side 0 is the left */
    ExprList conditions;
    ColumnId mark;
    double matches; /* pairs of rows with equal keys */
} JoinSpec;

void offer_join_paths(Planner *planner, const JoinSpec *join, Relation *left, Relation *right, Relation *output);
