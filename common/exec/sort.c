/* sort.c: the SORT operator, which also limits. */
#include "common/exec/keys.h"
#include "common/exec/operator.h"
#include "common/exec/sorter.h"

typedef struct {
    Operator op;
    Sorter sorter;
    uint64_t end; /* the rows to output are those from the offset up to this one */
    uint64_t seen;
} Sort;

static bool check_sort(const Plan *plan, const PlanOperator *op) {
    return op->sort && op->n_types == plan_input(plan, op, 0)->n_types &&
           order_is_within((Order){op->sort->keys, op->sort->n_keys}, op->n_types);
}

static void init_sort(Operator *op) {
    Sort *sort = (Sort *)op;
    const PlanSort *plan = op->plan->sort;
    sort->end = plan->limited && plan->limit < ALL_ROWS - plan->offset ? plan->offset + plan->limit : ALL_ROWS;
    sort->sorter =
        sorter_new(op->context, op->arena, op->types, op->column_count, (Order){plan->keys, plan->n_keys}, sort->end);
}

static bool emit_within_limits(Sink *sink, Sort *sort, Batch *batch, Error *error) {
    uint64_t start = sort->seen, offset = sort->op.plan->sort->offset;
    uint64_t first = MAX(start, offset), end = MIN(start + batch->rows, sort->end);
    sort->seen += batch->rows;
    if (first < end && end - first < batch->rows)
        batch = batch_select(batch, rows_in_order(batch->arena, batch->rows) + (first - start), end - first);
    bool ok = first >= end || operator_emit(&sort->op, batch, error);
    sink->satisfied = sort->seen >= sort->end || sort->op.output->satisfied;
    return ok;
}

static bool push_sort(Operator *op, Batch *batch, Error *error) {
    Sort *sort = (Sort *)op;
    return op->plan->sort->n_keys ? sorter_add(&sort->sorter, batch, error)
                                  : emit_within_limits(&op->input, sort, batch, error);
}

static bool push_sorted(Sink *sink, Batch *batch, Error *error) {
    return emit_within_limits(sink, (Sort *)((Emitter *)sink)->op, batch, error);
}

static bool finish_sort(Operator *op, Error *error) {
    Sort *sort = (Sort *)op;
    Emitter emitter = {{push_sorted}, op};
    bool ok = !op->plan->sort->n_keys ||
              (sorter_finish(&sort->sorter, error) && sorter_read(&sort->sorter, &emitter.sink, error));
    (operator_lets_go(op) ? sorter_release : sorter_reset)(&sort->sorter);
    sort->seen = 0;
    return ok;
}

static bool run_sort(Operator *op, uint32_t distribution, Error *error) {
    Sort *sort = (Sort *)op;
    op->input.satisfied |= sort->seen >= sort->end;
    return (op->input.satisfied || operator_pull(op, distribution, error)) &&
           ((op->plan->sort->partial && op->may_hold) || finish_sort(op, error));
}

static bool offer_to_sort(Operator *op, uint32_t column, FilterOffer *offer, bool saves_work UNUSED) {
    bool keeps_all = !op->plan->sort->limited && !op->plan->sort->offset;
    if (keeps_all)
        operator_offer(op->inputs[0], column, offer, true);
    return keeps_all;
}

static void release_sort(Operator *op) { sorter_release(&((Sort *)op)->sorter); }

const OperatorClass SORT_OPERATOR = {
    sizeof(Sort), 1, 1, check_sort, init_sort, run_sort, push_sort, offer_to_sort, finish_sort, release_sort};
