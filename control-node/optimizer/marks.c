/* marks.c: rewrites IN and ANY, whose answer may be NULL, in terms of marks that are only true or false.
 * Whether the answer is NULL depends on rows in every distribution. Asking that as an aggregate of its own leaves
 * the join free to run wherever its keys meet. */
#include "control-node/optimizer/conditions.h"
#include "control-node/optimizer/rewrite.h"

/* Under AND and OR in a filter, NULL does what false does. Only the expression that a mark was made for reads it. */
static void add_plain_marks(Arena *arena, const Expr *condition, ColumnSet *marks) {
    if (condition->kind == EXPR_COLUMN)
        set_add(arena, marks, condition->column);
    if (condition->kind == EXPR_AND || condition->kind == EXPR_OR)
        for (uint32_t i = 0; i < condition->arg_count; i++)
            add_plain_marks(arena, condition->args[i], marks);
}

static Rel *join_laterally(Rewriter *rewriter, JoinKind kind, Rel *left, Rel *right) {
    Rel *join = rel_join(rewriter->query, kind, left, right, NULL);
    join->join.lateral = true;
    return join;
}

static ColumnId add_count(Rewriter *rewriter, Rel *aggregate, const Expr *counted) {
    return add_call(rewriter, aggregate, counted ? AGGREGATE_KIND__COUNT : AGGREGATE_KIND__COUNT_ROWS, counted,
                    query_add_column(rewriter->query, "count", type_of(TYPE_BIGINT), false));
}

/* Joins `*rel` to counts over `rows`, and returns whether the test is NULL for one of them. */
static const Expr *unknown_by_counts(Rewriter *rewriter, Rel **rel, Rel *rows, const Expr *sought,
                                     const Expr *offered) {
    Arena *arena = rewriter->arena;
    Rel *counts = rel_new(rewriter->query, REL_AGGREGATE, rows);
    ColumnId all = add_count(rewriter, counts, NULL), known = add_count(rewriter, counts, offered);
    *rel = join_laterally(rewriter, JOIN_KIND__INNER, *rel, counts);
    const Expr *any = rewriter_check(rewriter, expr_compare(arena, COMPARE_GT, query_column(rewriter->query, all),
                                                            expr_integer(arena, TYPE_BIGINT, 0), rewriter->error));
    const Expr *causes[] = {compare_columns(rewriter, COMPARE_LT, known, all),
                            expr_and(arena, (const Expr *[]){expr_is_null(arena, sought), any}, 2)};
    return expr_or(arena, causes, 2);
}

static ColumnId new_mark(Rewriter *rewriter) {
    return query_add_column(rewriter->query, "found", type_of(TYPE_BOOLEAN), false);
}

static const Expr *unknown_by_search(Rewriter *rewriter, Rel **rel, Rel *rows, const Expr *test) {
    *rel = join_laterally(rewriter, JOIN_KIND__MARK, *rel, rows);
    LIST_PUSH(rewriter->arena, (*rel)->conditions, expr_is_null(rewriter->arena, test));
    LIST_PUSH(rewriter->arena, (*rel)->columns, new_mark(rewriter));
    return query_column(rewriter->query, (*rel)->columns.items[0]);
}

static Rel *lower_null_aware(Rewriter *rewriter, Rel *join, const Expr *test) {
    Arena *arena = rewriter->arena;
    int right_side = side_reading(test, rel_output(arena, right_of(join)));
    Substitution renames = {0};
    Rel *rows = twin_of(rewriter, &join->inputs.items[1], &renames);
    FOR_EACH (condition, join->conditions)
        rows = rel_filter(rewriter->query, rows, expr_substitute(arena, *condition, &renames));
    LIST_PUSH(arena, join->conditions, test);
    ColumnId answer = join->columns.items[0], found = join->columns.items[0] = new_mark(rewriter);

    Rel *rel = join;
    const Expr *unknown = right_side < 0
                              ? unknown_by_search(rewriter, &rel, rows, expr_substitute(arena, test, &renames))
                              : unknown_by_counts(rewriter, &rel, rows, test->args[!right_side],
                                                  expr_substitute(arena, test->args[right_side], &renames));
    const Expr *null = expr_and(arena, (const Expr *[]){unknown, expr_null(arena, type_of(TYPE_BOOLEAN))}, 2);
    Rel *project = rel_new(rewriter->query, REL_PROJECT, rel);
    project_as(rewriter, project, answer,
               expr_or(arena, (const Expr *[]){query_column(rewriter->query, found), null}, 2));
    return project;
}

static Rel *lower(Rewriter *rewriter, Rel *rel, ColumnSet *plain_marks) {
    FOR_EACH (condition, rel->conditions)
        add_plain_marks(rewriter->arena, *condition, plain_marks);
    FOR_EACH (input, rel->inputs)
        *input = lower(rewriter, *input, plain_marks);
    if (rel->kind != REL_JOIN || !rel->join.test || rewriter->failed)
        return rel;
    const Expr *test = rel->join.test;
    rel->join.test = NULL;
    if (test->nullable && !set_has(*plain_marks, rel->columns.items[0]))
        return lower_null_aware(rewriter, rel, test);
    LIST_PUSH(rewriter->arena, rel->conditions, test);
    return rel;
}

Rel *lower_marks(Rewriter *rewriter, Rel *rel) { return lower(rewriter, rel, &(ColumnSet){0}); }
