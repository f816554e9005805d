/* plan_tree.h: EXPLAIN's XML as a tree of steps, each under the step that reads its temp table. */
#pragma once
#include <glib.h>

#include "common/base/base.h"

typedef struct {
    size_t columns;   /* to wrap the steps' SQL at */
    size_t sql_lines; /* shown per step, at most */
    bool operators;   /* are shown in place of the SQL */
} TreeStyle;

/* Appends the drawing. False if `xml` is no plan. */
MUST_CHECK bool plan_tree_draw(GString *out, Text xml, TreeStyle style);
