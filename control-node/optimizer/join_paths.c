#include "control-node/optimizer/join_paths.h"

#include "control-node/optimizer/costs.h"

typedef struct {
    Planner *planner;
    const JoinSpec *join;
    Relation *sides[2], *output;
    bool is_volatile, needs_host;
} Joiner;

/* The kind that gives the same rows with the left side as the build side. MARK has none. */
static JoinKind flipped_kind(JoinKind kind) {
    switch (kind) {
    case JOIN_KIND__LEFT:
        return JOIN_KIND__RIGHT;
    case JOIN_KIND__SEMI:
        return JOIN_KIND__RIGHT_SEMI;
    case JOIN_KIND__ANTI:
        return JOIN_KIND__RIGHT_ANTI;
    default:
        return kind;
    }
}

/* A key with a narrow range indexes an array, which is a fraction of a hash table's size. */
static double look_up_cost(const Joiner *joiner, const Path *build, bool flipped) {
    enum { SLOTS_PER_ENTRY = 8 };
    double entries = build->placement.kind == PLACE_SPREAD ? build->rows / DISTRIBUTION_COUNT : build->rows;
    double cost = 0, range = INFINITY;
    FOR_EACH (key, joiner->join->keys) {
        const ColumnFacts *facts = facts_of(joiner->planner, key->ids[!flipped]);
        if (facts->bounded && joiner->join->keys.count == 1)
            range = (double)facts->max - (double)facts->min;
        cost += key_cost(joiner->planner, key->ids[!flipped]);
    }
    return cost + cache_miss_cost(fmin(entries, range / SLOTS_PER_ENTRY));
}

static double join_cost(const Joiner *joiner, PlaceKind place, const Path *probe, const Path *build, bool flipped) {
    const JoinSpec *join = joiner->join;
    double look_up = look_up_cost(joiner, build, flipped);
    double building = build->rows * (3 + 0.4 * build->row_bytes + look_up);
    if (build->placement.kind != PLACE_SPREAD && place == PLACE_SPREAD)
        building += rebuild_cost(build->rows, build->row_bytes, joiner->planner->memory_bytes);
    /* Unless unmatched probe rows are kept, the build side's key filter drops them in their scan. */
    bool keeps_probe =
        join->kind == JOIN_KIND__FULL || (!flipped && join->kind != JOIN_KIND__INNER && join->kind != JOIN_KIND__SEMI);
    bool stops_at_first = !flipped && !join->conditions.count && join->kind >= JOIN_KIND__SEMI;
    double matches = stops_at_first ? fmin(join->matches, probe->rows) : join->matches;
    double probing = probe->rows * (keeps_probe ? 1 + look_up : 0.6) + matches * (1 + look_up + join->conditions.count);
    double fetching = build->placement.kind == PLACE_SPREAD ? 0 : cache_miss_cost(build->rows * build->row_bytes / 64);
    return placed_cost(joiner->planner, build->placement.kind, building) +
           placed_cost(joiner->planner, place, probing + joiner->output->rows * (1 + fetching));
}

/* `sides` are placed so that every match can be found where it lies. */
static Placement joined_placement(const Joiner *joiner, Path *const sides[2]) {
    Placement left = sides[0]->placement, right = sides[1]->placement;
    JoinKind kind = joiner->join->kind;
    if (left.kind != PLACE_SPREAD || right.kind != PLACE_SPREAD)
        return left.kind == PLACE_ANYWHERE || right.kind == PLACE_SPREAD ? right : left;
    Placement joined = left;
    if (kind == JOIN_KIND__FULL) {
        joined = (Placement){PLACE_SPREAD, NULL, left.distributions | right.distributions};
        for (const Hashing *hashing = left.hashings; hashing; hashing = hashing->next)
            placement_add(joiner->planner, &joined, hashing->keys, true);
    }
    if (kind == JOIN_KIND__INNER || kind == JOIN_KIND__SEMI)
        joined.distributions &= right.distributions;
    for (const Hashing *hashing = right.hashings; hashing && kind < JOIN_KIND__SEMI; hashing = hashing->next)
        placement_add(joiner->planner, &joined, hashing->keys, hashing->but_nulls || kind != JOIN_KIND__INNER);
    return joined;
}

static void offer(Joiner *joiner, Path *left, Path *right) {
    if (!left || !right)
        return;
    Planner *planner = joiner->planner;
    const JoinSpec *join = joiner->join;
    Path *sides[] = {left, right};
    Placement placement = joined_placement(joiner, sides);
    if (joiner->is_volatile && is_on_every_node(placement))
        return;
    /* A side that is whole beside a spread one must be the build side. */
    bool spread = placement.kind == PLACE_SPREAD;
    bool may_flip = join->kind != JOIN_KIND__MARK && (!spread || right->placement.kind == PLACE_SPREAD);
    bool must_flip = spread && left->placement.kind != PLACE_SPREAD;
    double straight = must_flip ? INFINITY : join_cost(joiner, placement.kind, left, right, false);
    double reversed = may_flip ? join_cost(joiner, placement.kind, right, left, true) : INFINITY;
    /* A recursion keeps, from round to round, a table that does not depend on the newest rows. */
    bool flipped = may_flip && left->pinned != right->pinned && join->kind == JOIN_KIND__INNER ? right->pinned
                                                                                               : reversed < straight;
    double cost = (flipped ? reversed : straight) + left->cost + right->cost;
    if (!relation_wants(planner, joiner->output, placement, cost))
        return;
    Path *path = path_new(planner, PATH_JOIN, sides[flipped], joiner->output->rows, 0);
    path_add_input(planner, path, sides[!flipped]);
    path->placement = placement;
    path->cost = cost;
    path->conditions = join->conditions;
    path->join.kind = flipped ? flipped_kind(join->kind) : join->kind;
    path->join.keys = join->keys;
    path->join.flipped = flipped;
    path->join.reduces = join->hint == HINT_REDUCE;
    path->join.mark = join->mark;
    relation_offer(planner, joiner->output, path);
}

static void offer_sides(Joiner *joiner, uint32_t side, Path *this_side, Path *other) {
    offer(joiner, side ? other : this_side, side ? this_side : other);
}

/* `side` stays where it is, and every node gets all of the other. */
static void offer_replicating(Joiner *joiner, uint32_t side) {
    Path *everywhere = relation_everywhere(joiner->planner, joiner->sides[!side]);
    FOR_EACH (path, joiner->sides[side]->paths)
        if ((*path)->placement.kind != PLACE_CONTROL)
            offer_sides(joiner, side, *path, everywhere);
}

/* `side` hashed on the keys at these positions. */
static Path *hashed_side(Joiner *joiner, uint32_t side, ColumnList positions) {
    Arena *arena = joiner->planner->arena;
    ExprList keys = {0};
    ColumnList ids = {0};
    bool nulls_match = false;
    FOR_EACH (position, positions) {
        const KeyPair *key = &joiner->join->keys.items[*position];
        LIST_PUSH(arena, keys, key->sides[side]);
        LIST_PUSH(arena, ids, key->ids[side]);
        nulls_match |= key->nulls_match;
    }
    return relation_hashed(joiner->planner, joiner->sides[side], keys, ids, nulls_match);
}

/* The position among the join's keys of each column of the hashing; none if one is not a key. */
static ColumnList keys_of_hashing(Joiner *joiner, uint32_t side, const Hashing *hashing) {
    Planner *planner = joiner->planner;
    KeyPairList keys = joiner->join->keys;
    ColumnList positions = {0};
    FOR_EACH (column, hashing->keys) {
        uint32_t at = 0;
        while (at < keys.count && (hash_class(planner, keys.items[at].ids[side]) != hash_class(planner, *column) ||
                                   (hashing->but_nulls && keys.items[at].nulls_match)))
            at++;
        if (at == keys.count)
            return (ColumnList){0};
        LIST_PUSH(planner->arena, positions, at);
    }
    return positions;
}

/* Wherever `side` is hashed on join keys, the other follows it. Returns whether its cheapest path is. */
static bool offer_following(Joiner *joiner, uint32_t side) {
    bool cheapest_fits = false;
    FOR_EACH (path, joiner->sides[side]->paths)
        for (const Hashing *hashing = (*path)->placement.hashings; hashing; hashing = hashing->next) {
            ColumnList positions = keys_of_hashing(joiner, side, hashing);
            if (!positions.count)
                continue;
            offer_sides(joiner, side, *path, hashed_side(joiner, !side, positions));
            cheapest_fits |= *path == relation_cheapest(joiner->sides[side]);
        }
    return cheapest_fits;
}

/* Tables are replicated so that joins with them move nothing, and users rely on that. */
static bool can_stay(const Joiner *joiner) {
    JoinKind kind = joiner->join->kind;
    for (uint32_t side = kind != JOIN_KIND__INNER; side < 2 && kind != JOIN_KIND__FULL; side++) {
        const Path *path = relation_cheapest(joiner->sides[side]);
        if (path->kind == PATH_LEAF && path->placement.kind == PLACE_REPLICATED &&
            rebuild_cost(path->rows, path->row_bytes, joiner->planner->memory_bytes) == 0)
            return true;
    }
    return false;
}

static void offer_hashed(Joiner *joiner) {
    bool left_fits = offer_following(joiner, 0), right_fits = offer_following(joiner, 1);
    if (left_fits || right_fits)
        return;
    uint32_t larger = joiner->sides[1]->rows > joiner->sides[0]->rows;
    ColumnList ids = {0};
    FOR_EACH (key, joiner->join->keys)
        LIST_PUSH(joiner->planner->arena, ids, key->ids[larger]);
    ColumnList positions = choose_shuffle_keys(joiner->planner, ids);
    offer(joiner, hashed_side(joiner, 0, positions), hashed_side(joiner, 1, positions));
}

static PlaceKind cheapest_place(const Relation *relation) { return relation_cheapest(relation)->placement.kind; }

static void offer_on_nodes(Joiner *joiner) {
    const JoinSpec *join = joiner->join;
    bool inner = join->kind == JOIN_KIND__INNER;
    if (join->keys.count && join->hint != HINT_REPLICATE && (join->hint != HINT_NONE || !can_stay(joiner)))
        offer_hashed(joiner);
    if (join->hint == HINT_REDISTRIBUTE)
        return;
    /* A side that the join preserves must not be whole beside a spread one: each distribution would output it. */
    if (join->kind != JOIN_KIND__FULL && !(inner && join->hint == HINT_REPLICATE))
        offer_replicating(joiner, 0);
    if (inner)
        offer_replicating(joiner, 1);
}

static bool is_on_control(const Relation *relation) {
    FOR_EACH (path, relation->paths)
        if ((*path)->placement.kind == PLACE_CONTROL)
            return true;
    return false;
}

void offer_join_paths(Planner *planner, const JoinSpec *join, Relation *left, Relation *right, Relation *output) {
    Joiner joiner = {planner, join, {left, right}, output};
    FOR_EACH (condition, join->conditions) {
        joiner.is_volatile |= (*condition)->is_volatile;
        joiner.needs_host |= (*condition)->needs_host;
    }
    if (!joiner.needs_host)
        offer_on_nodes(&joiner);
    bool hinted = join->hint == HINT_REDISTRIBUTE || join->hint == HINT_REPLICATE;
    if (hinted && !output->paths.count)
        planner->rewriter->failed = !error_set(planner->rewriter->error, ERR_NO_PLAN,
                                               "No plan obeys the %s hint of this join. Remove the hint.",
                                               join->hint == HINT_REPLICATE ? "REPLICATE" : "REDISTRIBUTE");
    bool constant = cheapest_place(left) == PLACE_ANYWHERE && cheapest_place(right) == PLACE_ANYWHERE;
    if (!output->paths.count || (!hinted && (constant || is_on_control(left) || is_on_control(right))))
        offer(&joiner, relation_on_control(planner, left), relation_on_control(planner, right));
}
