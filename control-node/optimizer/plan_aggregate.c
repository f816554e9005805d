/* plan_aggregate.c: the paths for an aggregate: where its rows lie, after a move, or in two halves around one. */
#include "control-node/optimizer/costs.h"
#include "control-node/optimizer/estimate.h"
#include "control-node/optimizer/path.h"

/* One aggregate operator. Its arguments are columns. */
typedef struct {
    ColumnList keys, outputs;
    AggregateList calls;
} Stage;

typedef struct {
    Planner *planner;
    Relation *output;
    Stage whole, first, last; /* `first` has no outputs if the calls do not split */
    OrderList order;          /* that a call wants of its input */
    bool order_shows;         /* the result depends on the order in which rows arrive */
    double partial_bytes;
} Grouping;

static Path *stage_path(Planner *planner, Path *input, const Stage *stage, double rows, bool partial) {
    if (!input)
        return NULL;
    bool small_tables = input->placement.kind == PLACE_SPREAD && !partial;
    double entries = rows / (small_tables ? DISTRIBUTION_COUNT : partial ? planner->node_count : 1);
    double per_row = stage->calls.count + 2.0 * stage->keys.count + cache_miss_cost(entries);
    Path *path =
        path_new(planner, PATH_AGGREGATE, input, rows, input->rows * per_row + rows * MAKE_ROW * stage->outputs.count);
    path->aggregate.keys = stage->keys;
    path->aggregate.outputs = stage->outputs;
    path->aggregate.calls = stage->calls;
    path->aggregate.partial = partial;
    if (partial)
        path->placement.hashings = NULL;
    return path;
}

static void finish_at(Grouping *grouping, Path *input, const Stage *stage) {
    Planner *planner = grouping->planner;
    if (input && grouping->order_shows && is_on_every_node(input->placement))
        input = path_to_control(planner, input);
    input = path_sorted(planner, input, grouping->order);
    relation_offer(planner, grouping->output, stage_path(planner, input, stage, grouping->output->rows, false));
}

static void finish_after_move(Grouping *grouping, Path *input, const Stage *stage) {
    Planner *planner = grouping->planner;
    finish_at(grouping, path_to_control(planner, input), stage);
    if (stage->keys.count)
        finish_at(grouping, path_grouped(planner, input, stage->keys), stage);
    /* When every node finishes it for itself, the result need not come back from the control node. */
    if (!grouping->order_shows && stage == &grouping->last)
        finish_at(grouping, path_move(planner, input, DESTINATION__BROADCAST), stage);
}

static void finish_in_halves(Grouping *grouping, Path *input) {
    Planner *planner = grouping->planner;
    double nodes = planner->node_count;
    double rows = fmin(input->rows, nodes * distinct_among(grouping->output->rows, input->rows / nodes));
    Path *partial = stage_path(planner, input, &grouping->first, rows, true);
    partial->row_bytes = grouping->partial_bytes;
    finish_after_move(grouping, partial, &grouping->last);
}

static void split_in_halves(Grouping *grouping) {
    Planner *planner = grouping->planner;
    const Stage *whole = &grouping->whole;
    grouping->first = (Stage){.keys = whole->keys, .calls = whole->calls, .outputs = whole->keys};
    grouping->last = (Stage){.keys = whole->keys, .outputs = whole->outputs};
    LIST_OWN(planner->arena, grouping->first.outputs);
    for (uint32_t i = 0; i < whole->calls.count; i++) {
        const Aggregate *call = &whole->calls.items[i];
        ColumnId part = partial_column(planner->query, call, whole->outputs.items[whole->keys.count + i]);
        Aggregate combining = {.kind = combining_kind(call->kind)};
        LIST_PUSH(planner->arena, combining.args, query_column(planner->query, part));
        LIST_PUSH(planner->arena, grouping->first.outputs, part);
        LIST_PUSH(planner->arena, grouping->last.calls, combining);
    }
    grouping->partial_bytes = bytes_of(planner, set_of(planner->arena, grouping->first.outputs));
}

/* Returns whether all calls split. */
static bool study_calls(Grouping *grouping) {
    bool splits = true;
    FOR_EACH (call, grouping->whole.calls) {
        splits &= call_splits(call);
        if (call->order.count)
            grouping->order = call->order;
        bool rounds = call->kind == AGGREGATE_KIND__SUM && type_rep(call->args.items[0]->type) == REP_REAL;
        grouping->order_shows |= rounds || call->kind == AGGREGATE_KIND__STRING_AGG;
    }
    return splits;
}

Relation *plan_aggregate(Planner *planner, Rel *rel) {
    Relation *input = plan_rel(planner, left_of(rel));
    Grouping grouping = {planner, .whole = {.outputs = rel->columns, .calls = rel->aggregate.calls}};
    FOR_EACH (key, rel->aggregate.keys)
        LIST_PUSH(planner->arena, grouping.whole.keys, (*key)->column);
    ColumnList keys = grouping.whole.keys;
    double groups = keys.count ? estimate_groups(planner, keys, input->rows) : 1;
    for (uint32_t i = 0; i < keys.count; i++)
        note_definition(planner, rel->columns.items[i], rel->aggregate.keys.items[i]);
    grouping.output = relation_new(planner, groups, needed_bytes(planner, rel));
    grouping.output->base_rows = keys.count ? estimate_groups(planner, keys, fmax(input->base_rows, input->rows)) : 1;
    bool splits = study_calls(&grouping);
    if (splits)
        split_in_halves(&grouping);
    FOR_EACH (path, input->paths) {
        if (keeps_together(planner, (*path)->placement, keys)) {
            finish_at(&grouping, *path, &grouping.whole);
            continue;
        }
        if (splits)
            finish_in_halves(&grouping, *path);
        if (keys.count || !splits)
            finish_after_move(&grouping, *path, &grouping.whole);
    }
    return grouping.output;
}
