/* columns.h: which columns expressions and Rels read and give, and putting others in their place. */
#pragma once
#include "control-node/algebra/rel.h"

void expr_add_reads(Arena *arena, const Expr *expr, ColumnSet *reads);
ColumnSet expr_reads(Arena *arena, const Expr *expr);
bool expr_reads_any(const Expr *expr, ColumnSet columns);
bool expr_reads_only(const Expr *expr, ColumnSet columns);
bool exprs_read_any(ExprList exprs, ColumnSet columns);

/* Puts an expression of the same type in the place of each column listed. */
typedef struct {
    ColumnList from;
    ExprList to;
} Substitution;

void substitution_add(Arena *arena, Substitution *substitution, ColumnId from, const Expr *to);
Substitution substitution_of(Query *query, ColumnList from, ColumnList to);
const Expr *expr_substitute(Arena *arena, const Expr *expr, const Substitution *substitution);

/* For a substitution of columns by columns. */
ColumnId column_substitute(ColumnId column, const Substitution *substitution);

/* The same expression over positions in `layout`, which has all that it reads. */
const Expr *expr_at_positions(Arena *arena, const Expr *expr, ColumnList layout);

/* All that is visible above it. */
ColumnSet rel_output(Arena *arena, const Rel *rel);

/* What it reads itself, its inputs aside. */
void rel_add_reads(Arena *arena, Rel *rel, ColumnSet *reads);

bool rel_reads_any(Rel *rel, ColumnSet columns);  /* itself */
bool tree_reads_any(Rel *rel, ColumnSet columns); /* itself, or anything below it */

/* What the tree reads and does not define. */
ColumnSet tree_outer_columns(Arena *arena, Rel *rel);

/* Whether two runs over the same tables could give different rows. */
bool tree_is_unstable(Rel *rel);
bool tree_contains(const Rel *rel, RelKind kind);

/* These two substitute columns for columns, in place. */
void rel_rename_reads(Arena *arena, Rel *rel, const Substitution *renames);
void tree_rename_reads(Arena *arena, Rel *rel, const Substitution *renames);

/* A copy that defines new columns. Each old and new pair is added to `renames`. */
Rel *tree_copy(Query *query, const Rel *rel, Substitution *renames);

/* A new column with the name and type of `column`. */
ColumnId query_copy_column(Query *query, ColumnId column);

/* Gives the Rel lists of its own, so that changing them changes no other. */
void rel_own_lists(Arena *arena, Rel *rel);
