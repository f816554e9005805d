/* join_order.c: searches join orders and moves together. Every order of up to EXHAUSTIVE_UNITS units is tried. With
 * more, the joins that give the fewest rows are made first, until that many are left. */
#include <math.h>

#include "control-node/optimizer/early_groups.h"
#include "control-node/optimizer/estimate.h"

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
        if (cargo->leaf & leaves && (cargo->is_output || cargo_is_wanted(graph, cargo, leaves)))
            bytes += cargo->bytes;
    return bytes;
}

static void offer_choice(Planner *planner, const JoinChoice *choice, Relation *left, Relation *right,
                         Relation *joined) {
    Relation *output = choice->afterwards.count ? relation_new(planner, choice->rows, joined->row_bytes) : joined;
    offer_join_paths(planner, &choice->spec, left, right, output);
    if (choice->afterwards.count)
        plan_per_row(planner, output, PATH_FILTER, NULL, choice->afterwards, joined);
}

/* The same join with one side grouped, which shrinks its result as it shrank that side. */
static void join_grouped(Planner *planner, JoinChoice choice, const Unit *left, const Unit *right, Unit *joined) {
    const Unit *side = left->grouped ? left : right;
    double share = side->grouped->rows / side->relation->rows;
    if (side == right && choice.spec.kind == JOIN_KIND__LEFT)
        share = fmax(share, left->relation->rows / choice.rows);
    choice.spec.matches *= side->grouped->rows / side->relation->rows;
    choice.rows *= share;
    Relation *grouped = relation_new(planner, joined->relation->rows * share, joined->relation->row_bytes);
    offer_choice(planner, &choice, side == left ? left->grouped : left->relation,
                 side == right ? right->grouped : right->relation, grouped);
    offer_grouped(joined, grouped);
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
    offer_choice(planner, &choice, left->relation, right->relation, joined->relation);
    if (left->grouped || right->grouped)
        join_grouped(planner, choice, left, right, joined);
}

static uint32_t join_smallest_pair(const JoinGraph *graph, const EarlyGroups *early, Unit *units, uint32_t count) {
    const Unit *best[2] = {0};
    double fewest = INFINITY;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = i + 1; j < count; j++) {
            const Unit *left = &units[i], *right = &units[j];
            if (!can_join_somehow(graph, &left, &right))
                continue;
            double rows = describe_join(graph, left, right).rows;
            if (!best[0] || rows < fewest) {
                fewest = rows;
                best[0] = left;
                best[1] = right;
            }
        }
    assert(best[0] && best[1]);
    Unit joined = {0};
    join_units(graph, best[0], best[1], &joined);
    try_grouping(early, &joined);
    units[MIN(best[0], best[1]) - units] = joined;
    units[MAX(best[0], best[1]) - units] = units[count - 1];
    return count - 1;
}

static Unit join_in_best_order(const JoinGraph *graph, const EarlyGroups *early, const Unit *units, uint32_t count) {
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
        if (others && subsets[set].relation && set + 1 < 1U << count)
            try_grouping(early, &subsets[set]);
    }
    return subsets[(1U << count) - 1];
}

static Unit search(const JoinGraph *graph, const EarlyGroups *early) {
    Planner *planner = graph->planner;
    uint32_t count = graph->leaves.count;
    Unit *units = RAW_ARRAY(planner->arena, Unit, count);
    for (uint32_t i = 0; i < count; i++) {
        units[i] = (Unit){UINT64_C(1) << i, graph->leaves.items[i].neighbours, graph->leaves.items[i].relation};
        try_grouping(early, &units[i]);
    }
    while (count > EXHAUSTIVE_UNITS)
        count = join_smallest_pair(graph, early, units, count);
    return join_in_best_order(graph, early, units, count);
}

static Relation *with_projections(const JoinGraph *graph, Relation *relation, const Rel *root) {
    for (uint32_t i = graph->projections.count; i-- > 0;)
        relation = plan_project(graph->planner, relation, graph->projections.items[i], root);
    return relation;
}

Relation *plan_joins(Planner *planner, Rel *rel) {
    JoinGraph graph = join_graph_new(planner, rel);
    return with_projections(&graph, search(&graph, NULL).relation, rel);
}

Relation *plan_joins_under(Planner *planner, Rel *aggregate, GroupedJoins *grouped) {
    Rel *rel = left_of(aggregate);
    JoinGraph graph = join_graph_new(planner, rel);
    const EarlyGroups *early = early_groups_new(&graph, aggregate);
    Unit all = search(&graph, early);
    if (all.grouped)
        *grouped = (GroupedJoins){with_projections(&graph, all.grouped, rel), early->parts};
    return with_projections(&graph, all.relation, rel);
}
