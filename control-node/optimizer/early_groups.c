#include "control-node/optimizer/early_groups.h"

#include "control-node/optimizer/conditions.h"
#include "control-node/optimizer/estimate.h"
#include "control-node/optimizer/grouping.h"

static const Expr *over_leaves(const JoinGraph *graph, const Expr *expr) {
    FOR_EACH (project, graph->projections)
        if (expr)
            expr = substitute_if_small(graph->planner->arena, expr,
                                       &(Substitution){(*project)->columns, (*project)->exprs});
    return expr;
}

/* An argument that can fail must not meet the rows that a later join drops. */
static bool add_calls(EarlyGroups *early, const Rel *aggregate) {
    Planner *planner = early->graph->planner;
    const ColumnId *result = aggregate->columns.items + aggregate->aggregate.keys.count;
    FOR_EACH (call, aggregate->aggregate.calls) {
        const Expr *arg = call->args.count ? over_leaves(early->graph, call->args.items[0]) : NULL;
        if (!call_splits(call) || (call->args.count && (!arg || arg->can_fail)))
            return false;
        Aggregate first = {.kind = call->kind};
        if (arg) {
            early->measured |= leaves_read(early->graph, arg);
            ColumnId column =
                arg->kind == EXPR_COLUMN ? arg->column : rel_project_add(planner->query, early->arguments, NULL, arg);
            LIST_PUSH(planner->arena, first.args, query_column(planner->query, column));
        }
        early->skips_nulls &= arg && is_null_with(arg, expr_reads(planner->arena, arg));
        LIST_PUSH(planner->arena, early->calls, first);
        LIST_PUSH(planner->arena, early->parts, partial_column(planner->query, call, *result++));
    }
    return true;
}

static bool add_keys(EarlyGroups *early, const Rel *aggregate) {
    Arena *arena = early->graph->planner->arena;
    FOR_EACH (key, aggregate->aggregate.keys) {
        const Expr *expr = over_leaves(early->graph, *key);
        if (!expr)
            return false;
        expr_add_reads(arena, expr, &early->key_reads);
        if (expr->kind != EXPR_COLUMN)
            add_examined(arena, expr, &early->examined);
    }
    return true;
}

static void note_examined_by_joins(EarlyGroups *early) {
    Arena *arena = early->graph->planner->arena;
    FOR_EACH (link, early->graph->links)
        add_examined(arena, link->condition, &early->examined);
    FOR_EACH (leaf, early->graph->leaves)
        if (leaf->attached_by)
            FOR_EACH (condition, leaf->attached_by->conditions)
                add_examined(arena, *condition, &early->examined);
}

static uint64_t largest_plain_leaf(const JoinGraph *graph) {
    const Leaf *largest = graph->leaves.items;
    FOR_EACH (leaf, graph->leaves)
        if (!leaf->attached_by && leaf->relation->rows > largest->relation->rows)
            largest = leaf;
    return UINT64_C(1) << (largest - graph->leaves.items);
}

const EarlyGroups *early_groups_new(const JoinGraph *graph, const Rel *aggregate) {
    Planner *planner = graph->planner;
    EarlyGroups early = {graph, .arguments = rel_new(planner->query, REL_PROJECT, NULL), .skips_nulls = true};
    if (!add_calls(&early, aggregate) || !add_keys(&early, aggregate))
        return NULL;
    note_examined_by_joins(&early);
    if (!early.measured)
        early.measured = largest_plain_leaf(graph);
    return arena_copy(planner->arena, &early, sizeof early);
}

/* None if the unit cannot be grouped. With no keys, there would be a group for no rows. */
static ColumnList keys_of(const EarlyGroups *early, const Unit *unit) {
    Planner *planner = early->graph->planner;
    ColumnList keys = {0};
    FOR_EACH (cargo, early->graph->cargo) {
        if (!(cargo->leaf & unit->leaves) ||
            !(set_has(early->key_reads, cargo->column) || cargo_is_wanted(early->graph, cargo, unit->leaves)))
            continue;
        if (set_has(early->examined, cargo->column))
            return (ColumnList){0};
        LIST_PUSH(planner->arena, keys, cargo->column);
    }
    return keys;
}

/* Its cost so far, and a guess at what its rows will cost from here on. */
static double outlook(const Relation *relation) {
    enum { COST_TO_COME = 25 };
    return relation_cheapest(relation)->cost + relation->rows * COST_TO_COME;
}

void offer_grouped(Unit *unit, Relation *grouped) {
    if (grouped->paths.count && (!unit->grouped || outlook(grouped) < outlook(unit->grouped)))
        unit->grouped = grouped;
}

static Relation *grouped_on(const EarlyGroups *early, Relation *input, ColumnList keys, double groups) {
    Planner *planner = early->graph->planner;
    Stage stage = {keys, keys, early->calls};
    LIST_OWN(planner->arena, stage.outputs);
    FOR_EACH (part, early->parts)
        LIST_PUSH(planner->arena, stage.outputs, *part);
    if (early->arguments->exprs.count)
        input = plan_per_row(planner, input, PATH_PROJECT, early->arguments, early->arguments->exprs,
                             relation_new(planner, input->rows, input->row_bytes));
    Relation *grouped = relation_new(planner, groups, bytes_of(planner, set_of(planner->arena, stage.outputs)));
    offer_grouping(planner, input, &stage, grouped);
    return grouped;
}

void try_grouping(const EarlyGroups *early, Unit *unit) {
    if (!early || early->measured & ~unit->leaves)
        return;
    const Leaf *attached = lone_attached(early->graph, unit);
    if (attached && (attached->attachment.kind != JOIN_KIND__LEFT || !early->skips_nulls))
        return;
    ColumnList keys = keys_of(early, unit);
    double groups = estimate_groups(early->graph->planner, keys, unit->relation->rows);
    if (keys.count && groups < unit->relation->rows * 0.6)
        offer_grouped(unit, grouped_on(early, unit->relation, keys, groups));
    if (unit->grouped && outlook(unit->grouped) >= outlook(unit->relation))
        unit->grouped = NULL;
}
