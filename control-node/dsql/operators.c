/* operators.c: the operators that have inputs. Each asks its inputs for just the columns that it needs. */
#include "control-node/dsql/lowering.h"

/* For an operator that keeps its input's rows, and so should get no column more than it needs. */
static Stream lower_exactly(Lowering *lowering, Path *path, ColumnSet needed) {
    Stream stream = lower_path(lowering, path, needed);
    return with_layout(lowering, path, stream, needed_of(lowering, stream.layout, needed));
}

static Stream lower_filter(Lowering *lowering, const Path *path, ColumnSet needed) {
    Stream input = lower_path(lowering, input_of(path, 0), with_reads(lowering, needed, path->conditions)), output;
    PlanOperator *op = add_operator(lowering, OPERATOR_KIND__FILTER, path, &input, 1, input.layout, &output);
    op->condition = lower_conditions(lowering, path->conditions, input.layout);
    return output;
}

static Stream lower_project(Lowering *lowering, const Path *path, ColumnSet needed) {
    Substitution definitions = {0};
    for (uint32_t i = 0; i < path->rel->columns.count; i++)
        if (set_has(needed, path->rel->columns.items[i]))
            substitution_add(lowering->arena, &definitions, path->rel->columns.items[i], path->rel->exprs.items[i]);
    Stream input = lower_path(lowering, input_of(path, 0), with_reads(lowering, needed, definitions.to));
    ColumnList layout = joined_layout(lowering, needed_of(lowering, input.layout, needed), definitions.from);
    return with_definitions(lowering, path, input, layout, &definitions);
}

static Stream lower_unnest(Lowering *lowering, const Path *path, ColumnSet needed) {
    const Rel *rel = path->rel;
    Stream input = lower_path(lowering, input_of(path, 0), with_reads(lowering, needed, rel->exprs)), output;
    PlanOperator *op = add_operator(lowering, OPERATOR_KIND__UNNEST, path, &input, 1,
                                    joined_layout(lowering, input.layout, rel->columns), &output);
    op->table_function = (char *)rel->table_function;
    lower_exprs(lowering, op, rel->exprs, input.layout);
    return output;
}

/* `keys` gets the position of each of the join's keys in the input. */
static Stream lower_join_input(Lowering *lowering, const Path *join, uint32_t input, ColumnSet kept, ColumnList *keys) {
    ExprList exprs = {0};
    FOR_EACH (key, join->join.keys)
        LIST_PUSH(lowering->arena, exprs, key_side(join, key, input));
    Path *path = input_of(join, input);
    Stream stream = lower_path(lowering, path, with_reads(lowering, kept, exprs));
    stream = with_computed(lowering, path, stream, exprs, kept, keys);
    *keys = positions_in(lowering, stream.layout, *keys);
    return stream;
}

static PlanJoin *join_message(Lowering *lowering, const Path *path, const ColumnList keys[2]) {
    PlanJoin *join = NEW_MESSAGE(lowering, PlanJoin, PLAN_JOIN__INIT);
    join->kind = path->join.kind;
    join->keys = RAW_ARRAY(lowering->arena, JoinKey *, join->n_keys = keys[0].count);
    for (uint32_t i = 0; i < keys[0].count; i++) {
        JoinKey *key = join->keys[i] = NEW_MESSAGE(lowering, JoinKey, JOIN_KEY__INIT);
        key->probe = keys[0].items[i];
        key->build = keys[1].items[i];
        key->nulls_match = path->join.keys.items[i].nulls_match;
    }
    return join;
}

static Stream lower_join(Lowering *lowering, Path *path, ColumnSet needed) {
    ColumnSet kept = with_reads(lowering, needed, path->conditions);
    Stream inputs[2], output;
    ColumnList keys[2] = {0};
    for (uint32_t i = 0; i < 2; i++) {
        uint32_t input = i ^ path->join.first_input;
        inputs[input] = lower_join_input(lowering, path, input, kept, &keys[input]);
    }
    ColumnList all = joined_layout(lowering, inputs[0].layout, inputs[1].layout);
    if (path->join.kind == JOIN_KIND__MARK)
        LIST_PUSH(lowering->arena, all, path->join.mark);
    ColumnList layout = needed_of(lowering, all, needed), outputs = positions_in(lowering, all, layout);
    PlanOperator *op = add_operator(lowering, OPERATOR_KIND__JOIN, path, inputs, 2, layout, &output);
    op->condition = lower_conditions(lowering, path->conditions, all);
    op->join = join_message(lowering, path, keys);
    SET_FIELD(op->join, outputs, outputs);
    return output;
}

static Stream lower_key_filter(Lowering *lowering, const Path *path, ColumnSet needed) {
    ColumnList keys[2] = {0};
    Stream inputs[2], output;
    inputs[0] = lower_join_input(lowering, path, 0, needed, &keys[0]);
    inputs[1] = lower_join_input(lowering, path, 1, (ColumnSet){0}, &keys[1]);
    PlanOperator *op = add_operator(lowering, OPERATOR_KIND__KEY_FILTER, path, inputs, 2, inputs[0].layout, &output);
    op->join = join_message(lowering, path, keys);
    return output;
}

static ColumnList argument_positions(Lowering *lowering, ColumnList layout, ExprList args) {
    ColumnList columns = {0};
    FOR_EACH (arg, args)
        LIST_PUSH(lowering->arena, columns, (*arg)->column);
    return positions_in(lowering, layout, columns);
}

static Stream lower_aggregate(Lowering *lowering, const Path *path) {
    ColumnSet needed = set_of(lowering->arena, path->aggregate.keys);
    FOR_EACH (call, path->aggregate.calls)
        needed = with_reads(lowering, needed, call->args);
    Stream input = lower_path(lowering, input_of(path, 0), needed), output;
    PlanAggregate *aggregate = NEW_MESSAGE(lowering, PlanAggregate, PLAN_AGGREGATE__INIT);
    add_operator(lowering, OPERATOR_KIND__AGGREGATE, path, &input, 1, path->aggregate.outputs, &output)->aggregate =
        aggregate;
    aggregate->partial = path->aggregate.partial;
    ColumnList keys = positions_in(lowering, input.layout, path->aggregate.keys);
    SET_FIELD(aggregate, keys, keys);
    aggregate->calls = RAW_ARRAY(lowering->arena, AggregateCall *, path->aggregate.calls.count);
    FOR_EACH (call, path->aggregate.calls) {
        AggregateCall *message = aggregate->calls[aggregate->n_calls++] =
            NEW_MESSAGE(lowering, AggregateCall, AGGREGATE_CALL__INIT);
        ColumnList args = argument_positions(lowering, input.layout, call->args);
        message->kind = call->kind;
        SET_FIELD(message, args, args);
    }
    return output;
}

static ColumnSet with_order(Lowering *lowering, ColumnSet needed, OrderList order) {
    needed = set_copy(lowering->arena, needed);
    FOR_EACH (key, order)
        set_add(lowering->arena, &needed, key->column);
    return needed;
}

static SortKey **sort_keys(Lowering *lowering, ColumnList layout, OrderList order, size_t *count) {
    SortKey **keys = RAW_ARRAY(lowering->arena, SortKey *, *count = order.count);
    for (uint32_t i = 0; i < order.count; i++) {
        keys[i] = NEW_MESSAGE(lowering, SortKey, SORT_KEY__INIT);
        keys[i]->column = column_position(layout, order.items[i].column);
        keys[i]->descending = order.items[i].descending;
    }
    return keys;
}

static Stream lower_sort(Lowering *lowering, const Path *path, ColumnSet needed) {
    Stream input = lower_exactly(lowering, input_of(path, 0), with_order(lowering, needed, path->sort.order)), output;
    PlanSort *sort = NEW_MESSAGE(lowering, PlanSort, PLAN_SORT__INIT);
    add_operator(lowering, OPERATOR_KIND__SORT, path, &input, 1, input.layout, &output)->sort = sort;
    sort->keys = sort_keys(lowering, input.layout, path->sort.order, &sort->n_keys);
    sort->limited = path->sort.count != UINT64_MAX;
    sort->limit = sort->limited ? path->sort.count : 0;
    sort->offset = path->sort.offset;
    sort->partial = path->sort.partial;
    return output;
}

static Stream lower_window(Lowering *lowering, const Path *path, ColumnSet needed) {
    const Rel *rel = path->rel;
    needed = set_without(lowering->arena, needed, set_of(lowering->arena, rel->columns));
    needed = with_order(lowering, needed, rel->window.order);
    set_add_list(lowering->arena, &needed, rel->window.partition);
    FOR_EACH (function, rel->window.functions)
        needed = with_reads(lowering, needed, function->args);
    Stream input = lower_exactly(lowering, input_of(path, 0), needed), output;
    PlanWindow *window = NEW_MESSAGE(lowering, PlanWindow, PLAN_WINDOW__INIT);
    ColumnList layout = joined_layout(lowering, input.layout, rel->columns);
    add_operator(lowering, OPERATOR_KIND__WINDOW, path, &input, 1, layout, &output)->window = window;
    ColumnList partition = positions_in(lowering, input.layout, rel->window.partition);
    SET_FIELD(window, partition, partition);
    window->order = sort_keys(lowering, input.layout, rel->window.order, &window->n_order);
    window->calls = RAW_ARRAY(lowering->arena, WindowCall *, rel->window.functions.count);
    FOR_EACH (function, rel->window.functions) {
        WindowCall *call = window->calls[window->n_calls++] = NEW_MESSAGE(lowering, WindowCall, WINDOW_CALL__INIT);
        ColumnList args = argument_positions(lowering, input.layout, function->args);
        SET_FIELD(call, args, args);
        call->kind = function->kind;
        call->aggregate = function->aggregate;
        call->frame_start = function->frame_start;
        call->frame_end = function->frame_end;
        call->range = function->range;
        call->ignore_nulls = function->ignore_nulls;
    }
    return output;
}

static Stream lower_merge(Lowering *lowering, const Path *path, OperatorKind kind) {
    const Rel *rel = path->rel;
    Stream *inputs = RAW_ARRAY(lowering->arena, Stream, path->inputs.count), output;
    for (uint32_t i = 0; i < path->inputs.count; i++) {
        ColumnList sources = rel->merge.sources.items[i];
        Stream input = lower_path(lowering, input_of(path, i), set_of(lowering->arena, sources));
        inputs[i] = with_layout(lowering, input_of(path, i), input, sources);
    }
    add_operator(lowering, kind, path, inputs, path->inputs.count, rel->columns, &output)->most_rounds =
        rel->merge.most_rounds;
    return output;
}

Stream lower_path(Lowering *lowering, Path *path, ColumnSet needed) {
    switch (path->kind) {
    case PATH_LEAF:
        return lower_leaf(lowering, path, needed);
    case PATH_MOVE:
        return lower_move(lowering, path, needed);
    case PATH_FILTER:
        return lower_filter(lowering, path, needed);
    case PATH_PROJECT:
        return lower_project(lowering, path, needed);
    case PATH_UNNEST:
        return lower_unnest(lowering, path, needed);
    case PATH_JOIN:
        return lower_join(lowering, path, needed);
    case PATH_KEY_FILTER:
        return lower_key_filter(lowering, path, needed);
    case PATH_AGGREGATE:
        return lower_aggregate(lowering, path);
    case PATH_SORT:
        return lower_sort(lowering, path, needed);
    case PATH_WINDOW:
        return lower_window(lowering, path, needed);
    default:
        return lower_merge(lowering, path,
                           path->kind == PATH_UNION ? OPERATOR_KIND__UNION_ALL : OPERATOR_KIND__RECURSE);
    }
}
