/* join_order.c: searches join orders and moves together. Every order of up to EXHAUSTIVE_UNITS units is tried. With
 * more, the joins that give the fewest rows are made first, until that many are left. */
#include <math.h>

#include "control-node/optimizer/estimate.h"
#include "control-node/optimizer/join_graph.h"

enum { EXHAUSTIVE_UNITS = 8 };

static bool can_join(const JoinGraph *graph, const Unit *left, const Unit *right) {
    const Leaf *attached = lone_attached(graph, right);
    if (lone_attached(graph, left))
        return false;
    return attached ? !(attached->needs & ~left->leaves) : left->neighbours & right->leaves;
}

/* Swaps the two if only the other order is possible. */
static bool can_join_somehow(const JoinGraph *graph, const Unit **left, const Unit **right) {
    if (lone_attached(graph, *left)) {
        const Unit *attached = *left;
        *left = *right;
        *right = attached;
    }
    return can_join(graph, *left, *right);
}

static double cargo_bytes(const JoinGraph *graph, uint64_t leaves) {
    double bytes = 0;
    FOR_EACH (cargo, graph->cargo)
        if (cargo->leaf & leaves && (cargo->is_output || cargo->wanted_by & ~leaves))
            bytes += cargo->bytes;
    return bytes;
}

/* Adds the paths that join the two to `joined`, which is zeroed if this is the first way to make it. */
static void join_units(const JoinGraph *graph, const Unit *left, const Unit *right, Unit *joined) {
    Planner *planner = graph->planner;
    JoinChoice choice = describe_join(graph, left, right);
    if (!joined->relation) {
        *joined = (Unit){left->leaves | right->leaves, left->neighbours | right->neighbours};
        joined->relation = relation_new(planner, choice.rows * estimate_selectivity(planner, choice.afterwards),
                                        cargo_bytes(graph, joined->leaves));
        joined->relation->base_rows = fmax(choice.rows, fmax(left->relation->base_rows, right->relation->base_rows));
    }
    Relation *output =
        choice.afterwards.count ? relation_new(planner, choice.rows, joined->relation->row_bytes) : joined->relation;
    offer_join_paths(planner, &choice.spec, left->relation, right->relation, output);
    if (choice.afterwards.count)
        plan_per_row(planner, output, PATH_FILTER, NULL, choice.afterwards, joined->relation);
}

static uint32_t join_smallest_pair(const JoinGraph *graph, Unit *units, uint32_t count) {
    const Unit *best[2] = {0};
    double fewest = INFINITY;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = i + 1; j < count; j++) {
            const Unit *left = &units[i], *right = &units[j];
            if (!can_join_somehow(graph, &left, &right))
                continue;
            ArenaMark mark = arena_mark(graph->planner->arena);
            double rows = describe_join(graph, left, right).rows;
            arena_rewind(graph->planner->arena, mark);
            if (!best[0] || rows < fewest) {
                fewest = rows;
                best[0] = left;
                best[1] = right;
            }
        }
    assert(best[0] && best[1]);
    Unit joined = {0};
    join_units(graph, best[0], best[1], &joined);
    units[MIN(best[0], best[1]) - units] = joined;
    units[MAX(best[0], best[1]) - units] = units[count - 1];
    return count - 1;
}

static Relation *join_in_best_order(const JoinGraph *graph, const Unit *units, uint32_t count) {
    Unit *subsets = NEW_ARRAY(graph->planner->arena, Unit, 1U << count);
    for (uint32_t i = 0; i < count; i++)
        subsets[1U << i] = units[i];
    for (uint32_t set = 3; set < 1U << count; set++) {
        /* The lowest unit is always on the left, so that each split is met once. */
        uint32_t others = set & (set - 1);
        for (uint32_t part = others; part; part = (part - 1) & others) {
            const Unit *left = &subsets[set & ~part], *right = &subsets[part];
            if (left->relation && right->relation && can_join_somehow(graph, &left, &right))
                join_units(graph, left, right, &subsets[set]);
        }
    }
    return subsets[(1U << count) - 1].relation;
}

Relation *plan_joins(Planner *planner, Rel *rel) {
    JoinGraph graph = join_graph_new(planner, rel);
    /* The greedy search rewinds the arena, so the facts must not grow while it runs. */
    if (planner->query->columns.count)
        facts_of(planner, planner->query->columns.count - 1);
    uint32_t count = graph.leaves.count;
    Unit *units = RAW_ARRAY(planner->arena, Unit, count);
    for (uint32_t i = 0; i < count; i++)
        units[i] = (Unit){UINT64_C(1) << i, graph.leaves.items[i].neighbours, graph.leaves.items[i].relation};
    while (count > EXHAUSTIVE_UNITS)
        count = join_smallest_pair(&graph, units, count);
    Relation *relation = join_in_best_order(&graph, units, count);
    for (uint32_t i = graph.projections.count; i-- > 0;)
        relation = plan_project(planner, relation, graph.projections.items[i], rel);
    return relation;
}
