/* recurse.c: RECURSE, and NEWEST, which reads what its last round made. */
#include "common/exec/operator.h"
#include "common/exec/row_store.h"
#include "common/exec/spill.h"

/* The rows of one round. Those that memory is too short for are spilled. */
typedef struct {
    RowStore rows;
    ScratchFile file;
    Spill rest;
} Generation;

typedef struct {
    Operator op;
    Generation generations[2]; /* rounds fill them in turn */
    uint64_t round;            /* the anchor is round 0 */
} Recursion;

static bool check_recurse(const Plan *plan, const PlanOperator *op) {
    return plan_input(plan, op, 0)->n_types == op->n_types && plan_input(plan, op, 1)->n_types == op->n_types;
}

static void init_recurse(Operator *op) {
    for (size_t i = 0; i < 2; i++) {
        Generation *generation = &((Recursion *)op)->generations[i];
        generation->rows = row_store_new(op->arena, op->types, op->column_count);
        generation->file.context = op->context;
        generation->rest = spill_new(&generation->file, op->types, op->column_count);
    }
}

static void empty_generation(Generation *generation) {
    row_store_reset(&generation->rows);
    spill_free(&generation->rest);
    scratch_close(&generation->file);
}

static bool push_recurse(Operator *op, Batch *batch, Error *error) {
    Recursion *self = (Recursion *)op;
    Generation *made = &self->generations[self->round % 2];
    if (op->plan->most_rounds && self->round > op->plan->most_rounds)
        return error_set(error, ERR_MAX_RECURSION,
                         "The statement terminated. The maximum recursion %u has been exhausted before statement "
                         "completion.",
                         op->plan->most_rounds);
    if (!memory_is_short(op->context, made->rows.rows, row_store_bytes(&made->rows), 0))
        row_store_append(&made->rows, batch, NULL, batch->rows);
    else if (!spill_append(&made->rest, batch, NULL, batch->rows, error))
        return false;
    return operator_emit(op, batch, error);
}

static bool run_recurse(Operator *op, uint32_t distribution, Error *error) {
    Recursion *self = (Recursion *)op;
    for (self->round = 0;; self->round++) {
        Generation *made = &self->generations[self->round % 2];
        empty_generation(made);
        if (!operator_run(op->inputs[self->round > 0], distribution, &op->input, error) ||
            !spill_flush(&made->rest, error))
            return false;
        if (!made->rows.rows || op->output->satisfied)
            return true;
    }
}

static void release_recurse(Operator *op) {
    for (size_t i = 0; i < 2; i++) {
        empty_generation(&((Recursion *)op)->generations[i]);
        row_store_release(&((Recursion *)op)->generations[i].rows);
    }
}

const OperatorClass RECURSE_OPERATOR = {
    sizeof(Recursion), 2, 2, check_recurse, init_recurse, run_recurse, push_recurse, .release = release_recurse};

static bool check_newest(const Plan *plan UNUSED, const PlanOperator *op) { return op->whole; }

static bool run_newest(Operator *op, uint32_t distribution UNUSED, Error *error) {
    Recursion *recursion = (Recursion *)op->recursion;
    if (!recursion || recursion->op.column_count != op->column_count)
        return error_set(error, ERR_INTERNAL, "Operator %u of the plan does not fit its recursion.", op->index);
    Generation *newest = &recursion->generations[(recursion->round - 1) % 2];
    Emitter emitter = operator_emitter(op);
    return row_store_push(&newest->rows, NULL, newest->rows.rows, &emitter.sink, &op->scratch, error) &&
           (!newest->rest.rows || spill_read(&newest->rest, &emitter.sink, error));
}

const OperatorClass NEWEST_OPERATOR = {sizeof(Operator), .check = check_newest, .run = run_newest};
