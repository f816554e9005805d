/* planner.h: the state of the cost-based search, and what it knows of each column. */
#pragma once
#include "control-node/optimizer/optimizer.h"
#include "control-node/optimizer/rewrite.h"

typedef struct Sample Sample;

typedef struct {
    double distinct; /* in the table that it comes from, less what conditions on this column alone rule out */
    double null_fraction, bytes;
    bool bounded;
    bool is_total; /* an aggregate's result */
    int64_t min, max;
    ColumnId origin; /* columns with one origin come from one scan */
    double origin_rows;
    Sample *sample;     /* of that scan, or NULL */
    const Table *table; /* that stores it, or NULL */
    uint32_t position;  /* in the table and the sample */
    ColumnId twin;      /* a column that is known to hash alike in every row, or itself */
} ColumnFacts;

typedef struct {
    Rewriter *rewriter;
    Query *query;
    Arena *arena;
    uint32_t node_count;
    int64_t memory_bytes; /* per node; 0 for plenty */
    bool explaining;
    Forecast *forecast; /* or NULL */
    LIST(ColumnFacts) facts;
    ColumnSet sought; /* see note_sought_columns */
} Planner;

/* Valid until the next column is added to the query. */
ColumnFacts *facts_of(Planner *planner, ColumnId column);

/* Copies the estimates, and nothing about placement. */
void copy_facts(Planner *planner, ColumnId to, ColumnId from);

/* One column stands for all that are known to be equal, so that a placement on one is a placement on each. */
ColumnId hash_class(Planner *planner, ColumnId column);
void note_equal_columns(Planner *planner, ColumnId a, ColumnId b);

/* Records what follows from `column` being `definition`. */
void note_definition(Planner *planner, ColumnId column, const Expr *definition);

/* Tells the forecast, if there is one, that rows are brought together by `a`, or by `a = b`. `b` may be NULL. */
void note_key_use(Planner *planner, ColumnId a, const ColumnId *b);

/* The work of hashing and comparing the column, for one row. */
double key_cost(Planner *planner, ColumnId column);

double bytes_of(Planner *planner, ColumnSet columns);

typedef struct Relation Relation;

Relation *plan_rel(Planner *planner, Rel *rel);
Relation *plan_joins(Planner *planner, Rel *rel);

/* The same joins with the first half of an aggregate somewhere among them. `parts` has a column for each call. */
typedef struct {
    Relation *relation; /* NULL if that cannot pay */
    ColumnList parts;
} GroupedJoins;

/* Plans the input of `aggregate`, which joins freely. */
Relation *plan_joins_under(Planner *planner, Rel *aggregate, GroupedJoins *grouped);

Relation *plan_aggregate(Planner *planner, Rel *rel);
Relation *plan_window(Planner *planner, Rel *rel);

/* Tells a window below the filter that only its first few rows are kept. */
void note_cutoff(Planner *planner, Rel *filter);

Relation *plan_leaf(Planner *planner, Rel *leaf, ExprList conditions, ColumnSet needed);
Relation *plan_filter(Planner *planner, Relation *input, ExprList conditions);
/* The result is as wide as `top`: the projection itself, or the joins that it was lifted out of. */
Relation *plan_project(Planner *planner, Relation *input, const Rel *project, const Rel *top);

/* Whether `plan_joins` may reorder the joins at the top of the Rel with those above it. */
bool joins_freely(const Rel *rel);

/* The bytes of a row of the Rel that are read above it. */
double needed_bytes(Planner *planner, const Rel *rel);
