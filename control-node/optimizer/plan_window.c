/* plan_window.c: the paths for a window. */
#include "control-node/optimizer/conditions.h"
#include "control-node/optimizer/costs.h"
#include "control-node/optimizer/estimate.h"
#include "control-node/optimizer/spread_window.h"

/* A row's rank among some rows is never above its rank among all. */
static bool only_ranks(const Rel *window) {
    WindowKind kind = window->window.functions.items[0].kind;
    return window->window.functions.count == 1 &&
           (kind == WINDOW_KIND__ROW_NUMBER || kind == WINDOW_KIND__RANK || kind == WINDOW_KIND__DENSE_RANK);
}

void note_cutoff(Planner *planner, Rel *filter) {
    Rel *window = left_of(filter);
    if (window->kind != REL_WINDOW || !only_ranks(window))
        return;
    FOR_EACH (condition, filter->conditions) {
        const Expr *test = *condition;
        bool bounds = test->kind == EXPR_COMPARE && (test->comparison == COMPARE_EQ || test->comparison == COMPARE_LE ||
                                                     test->comparison == COMPARE_LT);
        if (bounds && is_column_range(test) && test->args[0]->column == window->columns.items[0] &&
            type_is_integer(test->args[1]->type) && !test->args[1]->value.is_null && test->args[1]->value.integer > 0)
            window->window.cutoff =
                rewriter_check(planner->rewriter, expr_compare(planner->arena, COMPARE_LE, test->args[0], test->args[1],
                                                               planner->rewriter->error));
    }
}

static Path *window_path(Planner *planner, Path *input, const Rel *rel) {
    Path *path = path_new(planner, PATH_WINDOW, input, input->rows, sort_cost(input->rows));
    path->rel = rel;
    return path;
}

/* Drops, before they move, the rows that miss the cutoff even where they lie. */
static Path *cut_early(Planner *planner, Path *input, Rel *rel) {
    const Expr *cutoff = rel->window.cutoff;
    if (!cutoff || !is_column_range(cutoff))
        return input;
    uint64_t count = cutoff->args[1]->value.integer;
    if (!rel->window.partition.count && rel->window.functions.items[0].kind == WINDOW_KIND__ROW_NUMBER) {
        Path *first = path_limited(planner, input, rel->window.order, count, 0);
        first->sort.partial = input->placement.kind == PLACE_SPREAD;
        return input->placement.kind == PLACE_REPLICATED ? input : first;
    }
    if (input->placement.kind != PLACE_SPREAD)
        return input;
    double kept = estimate_groups(planner, rel->window.partition, input->rows) * (double)count * DISTRIBUTION_COUNT;
    if (kept > input->rows / 3)
        return input;
    Path *filter = path_new(planner, PATH_FILTER, window_path(planner, input, rel), kept, input->rows);
    LIST_PUSH(planner->arena, filter->conditions, cutoff);
    return filter;
}

Relation *plan_window(Planner *planner, Rel *rel) {
    Relation *input = plan_rel(planner, left_of(rel));
    Relation *spread = plan_spread_window(planner, rel, input);
    if (spread)
        return spread;
    Relation *output = relation_new(planner, input->rows, needed_bytes(planner, rel));
    ColumnList partition = rel->window.partition;
    FOR_EACH (key, partition)
        note_key_use(planner, *key, NULL);
    FOR_EACH (source, input->paths) {
        Path *path = *source;
        /* Copies of replicated rows could break ties differently. */
        if (path->placement.kind != PLACE_SPREAD || !partition.count) {
            path = path_to_control(planner, cut_early(planner, path, rel));
        } else if (!keeps_together(planner, path->placement, partition)) {
            path = path_grouped(planner, cut_early(planner, path, rel), partition);
        }
        relation_offer(planner, output, window_path(planner, path, rel));
    }
    return output;
}
