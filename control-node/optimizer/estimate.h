/* estimate.h: how many rows and distinct values to expect. Estimates choose plans, and never change a result. */
#pragma once
#include "control-node/optimizer/planner.h"

/* A count of which nothing is known. */
#define MANY 1e15

/* Fewer than its facts say, if conditions on other columns have ruled some out. */
double present_values(Planner *planner, ColumnId column);

double estimate_distinct(Planner *planner, const Expr *expr);

/* How many of `distinct` values turn up in `rows` rows drawn at random. */
double distinct_among(double distinct, double rows);

double estimate_groups(Planner *planner, ColumnList keys, double rows);

/* The share of rows that meet the conditions, from their columns' facts. */
double estimate_selectivity(Planner *planner, ExprList conditions);

/* Lowers the distinct count of each column that a condition compares with constants. */
void note_conditions(Planner *planner, ExprList conditions);

/* Sets the facts of a REL_TABLE's columns, and returns its rows. */
double note_table(Planner *planner, const Rel *table);
