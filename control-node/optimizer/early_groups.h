/* early_groups.h: runs the first half of an aggregate below some of its joins, after Yan and Larson, "Eager
 * Aggregation and Lazy Aggregation" (VLDB 1995). The leaves that the calls read are grouped by every column that is
 * still wanted of them. A group then matches just the rows that each of its members would have. */
#pragma once
#include "control-node/optimizer/join_graph.h"

typedef struct {
    const JoinGraph *graph;
    uint64_t measured; /* the leaves that must be joined first */
    Rel *arguments;    /* a projection that computes the calls' arguments from those leaves */
    AggregateList calls;
    ColumnList parts;    /* what the calls give */
    ColumnSet key_reads; /* by the aggregate's keys */
    ColumnSet examined;  /* see add_examined */
    bool skips_nulls;    /* a row that an outer join makes up for the measured leaves counts for nothing */
} EarlyGroups;

/* NULL if the aggregate must come last. */
const EarlyGroups *early_groups_new(const JoinGraph *graph, const Rel *aggregate);

/* Once the unit has all its paths: offers it its own rows, grouped. `early` may be NULL. */
void try_grouping(const EarlyGroups *early, Unit *unit);

/* Groupings made at different places differ in their rows, so a unit keeps only the one that promises the most. */
void offer_grouped(Unit *unit, Relation *grouped);
