/* join_size.c: the keys and conditions of a join between two sets of leaves, and how many rows it gives. */
#include <math.h>

#include "control-node/optimizer/estimate.h"
#include "control-node/optimizer/join_graph.h"

enum { MOST_WEIGHED_KEYS = 8 };

/* One side of a key: how many values its column draws from, and how many of them it has here. */
typedef struct {
    double domain, present;
    uint64_t leaves; /* that have the column, or one equal to it */
} KeySide;

typedef struct {
    const JoinGraph *graph;
    KeySide keys[MOST_WEIGHED_KEYS][2];
    uint32_t key_count;
} Weigher;

const Leaf *lone_attached(const JoinGraph *graph, const Unit *unit) {
    const Leaf *leaf = &graph->leaves.items[__builtin_ctzll(unit->leaves)];
    return !(unit->leaves & (unit->leaves - 1)) && leaf->attached_by ? leaf : NULL;
}

static void weigh_column(const JoinGraph *graph, KeySide *side, ColumnId column, const Unit *unit) {
    const ColumnFacts *facts = facts_of(graph->planner, column);
    double rows = fmin(unit->relation->rows, facts->origin_rows);
    double domain = facts->distinct >= MANY ? rows : facts->distinct;
    side->domain = side->domain ? fmin(side->domain, domain) : domain;
    side->present = fmin(side->present ? side->present : MANY, fmin(domain, rows));
    for (uint64_t rest = unit->leaves; rest; rest &= rest - 1)
        if (set_has(graph->leaves.items[__builtin_ctzll(rest)].columns, column))
            side->leaves |= rest & -rest;
}

static void weigh_key(Weigher *weigher, const KeyPair *key, const Unit *const units[2]) {
    if (weigher->key_count == MOST_WEIGHED_KEYS)
        return;
    for (int side = 0; side < 2; side++)
        weigh_column(weigher->graph, &weigher->keys[weigher->key_count][side], key->ids[side], units[side]);
    weigher->key_count++;
}

static KeyPair class_key(Weigher *weigher, const EqualColumns *class, const Unit *const units[2]) {
    KeyPair key = {0};
    KeySide weights[2] = {0};
    for (int side = 0; side < 2; side++) {
        key.sides[side] = class_member(weigher->graph, class, units[side]->leaves)->column;
        key.ids[side] = key.sides[side]->column;
        FOR_EACH (member, class->members)
            if (units[side]->leaves >> member->leaf & 1)
                weigh_column(weigher->graph, &weights[side], member->column->column, units[side]);
    }
    if (weigher->key_count < MOST_WEIGHED_KEYS)
        memcpy(weigher->keys[weigher->key_count++], weights, sizeof weights);
    return key;
}

/* The smaller domain is taken to lie within the larger. */
static double key_values(const KeySide sides[2]) {
    return fmax(fmin(sides[0].domain, sides[1].domain), fmax(sides[0].present, sides[1].present));
}

static double fewest_base_rows(const JoinGraph *graph, uint64_t leaves) {
    double rows = MANY;
    for (; leaves; leaves &= leaves - 1)
        rows = fmin(rows, graph->leaves.items[__builtin_ctzll(leaves)].relation->base_rows);
    return rows;
}

/* Keys that come from one leaf on each side are a composite key: it has no more values than either leaf has rows. */
static double combined_key_values(const Weigher *weigher) {
    double product = 1;
    bool counted[MOST_WEIGHED_KEYS] = {0};
    for (uint32_t i = 0; i < weigher->key_count; i++) {
        if (counted[i])
            continue;
        uint64_t left = weigher->keys[i][0].leaves, right = weigher->keys[i][1].leaves;
        double values = key_values(weigher->keys[i]), largest = values;
        for (uint32_t j = i + 1; j < weigher->key_count; j++) {
            if (counted[j] || !(left & weigher->keys[j][0].leaves) || !(right & weigher->keys[j][1].leaves))
                continue;
            counted[j] = true;
            left &= weigher->keys[j][0].leaves;
            right &= weigher->keys[j][1].leaves;
            values = fmin(values * key_values(weigher->keys[j]), fewest_base_rows(weigher->graph, left | right));
            largest = fmax(largest, key_values(weigher->keys[j]));
        }
        product *= fmax(values, largest);
    }
    return product;
}

static double attached_rows(const JoinGraph *graph, const JoinSpec *join, const Unit *const units[2],
                            double key_count) {
    double left = units[0]->relation->rows, right = units[1]->relation->rows;
    double per_left_row = right / key_count * estimate_selectivity(graph->planner, join->conditions);
    double matched = join->conditions.count ? -expm1(-per_left_row) : fmin(per_left_row, 1);
    switch (join->kind) {
    case JOIN_KIND__SEMI:
        return left * matched;
    case JOIN_KIND__ANTI:
        return left * fmax(1 - matched, 0.2);
    case JOIN_KIND__LEFT:
        return left * fmax(per_left_row, 1);
    case JOIN_KIND__FULL:
        return fmax(left * fmax(per_left_row, 1), right);
    default:
        return left;
    }
}

static bool is_within(uint64_t leaves, uint64_t others) { return !(leaves & ~others); }

static bool is_key_between(const Link *link, uint64_t left, uint64_t right) {
    const uint64_t *sides = link->key_leaves;
    return sides[0] && ((is_within(sides[0], left) && is_within(sides[1], right)) ||
                        (is_within(sides[0], right) && is_within(sides[1], left)));
}

JoinChoice describe_join(const JoinGraph *graph, const Unit *left, const Unit *right) {
    Arena *arena = graph->planner->arena;
    const Unit *const units[] = {left, right};
    const Leaf *attached = lone_attached(graph, right);
    JoinChoice choice = {attached ? attached->attachment : (JoinSpec){.kind = JOIN_KIND__INNER, .hint = graph->hint}};
    Weigher weigher = {graph};
    FOR_EACH (key, choice.spec.keys)
        weigh_key(&weigher, key, units);
    FOR_EACH (class, graph->classes)
        if (class->leaves & left->leaves && class->leaves & right->leaves)
            LIST_PUSH(arena, choice.spec.keys, class_key(&weigher, class, units));
    double share = 1;
    FOR_EACH (link, graph->links) {
        if (!is_within(link->leaves, left->leaves | right->leaves) || is_within(link->leaves, left->leaves) ||
            is_within(link->leaves, right->leaves))
            continue;
        if (attached) {
            LIST_PUSH(arena, choice.afterwards, link->condition);
        } else if (is_key_between(link, left->leaves, right->leaves)) {
            KeyPair key = oriented_key(link, left->leaves);
            LIST_PUSH(arena, choice.spec.keys, key);
            weigh_key(&weigher, &key, units);
        } else {
            LIST_PUSH(arena, choice.spec.conditions, link->condition);
            share *= link->selectivity;
        }
    }
    double key_count = combined_key_values(&weigher);
    choice.spec.matches = left->relation->rows * right->relation->rows / key_count;
    choice.rows = attached ? attached_rows(graph, &choice.spec, units, key_count) : choice.spec.matches * share;
    return choice;
}
