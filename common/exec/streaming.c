/* streaming.c: the operators that keep no rows: FILTER, PROJECT, UNION_ALL, UNNEST and KEY_FILTER. */
#include <glib.h>

#include "common/exec/operator.h"
#include "common/exec/row_store.h"
#include "common/exec/spill.h"
#include "common/expr/table_function.h"

typedef struct {
    Operator op;
    Evaluator *evaluator; /* made for the first batch */
    uint32_t computed_count;
} Computing;

static bool keeps_columns(const Plan *plan, const PlanOperator *op) {
    return op->n_types == plan_input(plan, op, 0)->n_types;
}

static bool offer_below(Operator *op, uint32_t column, FilterOffer *offer, bool saves_work) {
    operator_offer(op->inputs[0], column, offer, saves_work);
    return true;
}

static bool check_filter(const Plan *plan, const PlanOperator *op) { return op->condition && keeps_columns(plan, op); }

static bool push_filter(Operator *op, Batch *batch, Error *error) {
    Computing *filter = (Computing *)op;
    if (!filter->evaluator)
        filter->evaluator = evaluator_new(op->arena, &op->context->exprs[op->plan->condition], 1, op->context->host);
    uint32_t *rows = RAW_ARRAY(batch->arena, uint32_t, batch->rows), count;
    return evaluator_select(filter->evaluator, batch, rows, &count, error) &&
           operator_emit(op, count == batch->rows ? batch : batch_select(batch, rows, count), error);
}

const OperatorClass FILTER_OPERATOR = {
    sizeof(Computing), 1, 1, check_filter, .run = operator_pull, .push = push_filter, .offer = offer_below};

static const Expr *expression_of(const Operator *op, size_t i) { return op->context->exprs[op->plan->expressions[i]]; }

static bool has_expressions(const PlanOperator *op) {
    for (size_t i = 0; i < op->n_expressions; i++)
        if (!op->expressions[i])
            return false;
    return true;
}

/* Fills `results` for the expressions that are not just columns, and leaves the others NULL. */
static bool compute(Operator *op, Batch *batch, const Vector **results, Error *error) {
    Computing *self = (Computing *)op;
    size_t count = op->plan->n_expressions;
    if (!self->evaluator) {
        const Expr **exprs = RAW_ARRAY(op->arena, const Expr *, count);
        for (size_t i = 0; i < count; i++)
            if (expression_of(op, i)->kind != EXPR_COLUMN)
                exprs[self->computed_count++] = expression_of(op, i);
        self->evaluator = evaluator_new(op->arena, exprs, self->computed_count, op->context->host);
    }
    const Vector **computed = RAW_ARRAY(batch->arena, const Vector *, self->computed_count);
    if (self->computed_count && !evaluator_run(self->evaluator, batch, computed, error))
        return false;
    for (size_t i = 0; i < count; i++)
        results[i] = expression_of(op, i)->kind == EXPR_COLUMN ? NULL : *computed++;
    return true;
}

typedef struct {
    Batch batch;
    const Operator *op;
    Batch *source;
} Projection;

static const Vector *fetch_projected(Batch *batch, uint32_t column, const uint32_t *rows, uint32_t count) {
    Projection *self = (Projection *)batch;
    return batch_gather(self->source, expression_of(self->op, column)->column, rows, count);
}

static bool check_project(const Plan *plan UNUSED, const PlanOperator *op) {
    return op->n_types == op->n_expressions && has_expressions(op);
}

static bool push_project(Operator *op, Batch *batch, Error *error) {
    const Vector **columns = RAW_ARRAY(batch->arena, const Vector *, op->column_count);
    Projection projection = {{batch->rows, op->column_count, columns, batch->arena, fetch_projected}, op, batch};
    return compute(op, batch, columns, error) && operator_emit(op, &projection.batch, error);
}

static bool offer_to_project(Operator *op, uint32_t column, FilterOffer *offer, bool saves_work) {
    const Expr *expr = expression_of(op, column);
    return expr->kind == EXPR_COLUMN && offer_below(op, expr->column, offer, saves_work);
}

const OperatorClass PROJECT_OPERATOR = {
    sizeof(Computing), 1, 1, check_project, .run = operator_pull, .push = push_project, .offer = offer_to_project};

static bool check_union(const Plan *plan, const PlanOperator *op) {
    for (uint32_t i = 0; i < op->n_inputs; i++)
        if (plan_input(plan, op, i)->n_types != op->n_types)
            return false;
    return true;
}

static bool run_union(Operator *op, uint32_t distribution, Error *error) {
    for (size_t i = 0; i < op->plan->n_inputs && !op->output->satisfied; i++)
        if (!operator_run(op->inputs[i], distribution, op->output, error))
            return false;
    return true;
}

static bool offer_to_union(Operator *op, uint32_t column, FilterOffer *offer, bool saves_work) {
    for (size_t i = 0; i < op->plan->n_inputs; i++)
        operator_offer(op->inputs[i], column, offer, saves_work);
    return true;
}

const OperatorClass UNION_OPERATOR = {sizeof(Operator),       0, UINT32_MAX, check_union, .run = run_union,
                                      .offer = offer_to_union};

typedef struct {
    Batch batch;
    Batch *source;
    RowMap rows;
} Unnested;

static bool check_unnest(const Plan *plan, const PlanOperator *op) {
    return table_function_find(op->table_function) && has_expressions(op) &&
           op->n_types >= plan_input(plan, op, 0)->n_types;
}

/* Gathers from the whole column, as the source's arena must not grow with the rows that it gives rise to. */
static const Vector *fetch_unnested(Batch *batch, uint32_t column, const uint32_t *rows, uint32_t count) {
    Unnested *self = (Unnested *)batch;
    return vector_gather(batch->arena, batch_column(self->source, column),
                         row_map_apply(&self->rows, batch->arena, rows, count), count);
}

static bool push_unnest(Operator *op, Batch *batch, Error *error) {
    uint32_t arg_count = op->plan->n_expressions, kept = op->inputs[0]->column_count, added = op->column_count - kept;
    const Vector **args = RAW_ARRAY(batch->arena, const Vector *, arg_count);
    if (!compute(op, batch, args, error))
        return false;
    for (uint32_t i = 0; i < arg_count; i++)
        args[i] = args[i] ? args[i] : batch_column(batch, expression_of(op, i)->column);
    TableCursor *cursor = table_cursor_open(batch->arena, table_function_find(op->plan->table_function), args,
                                            arg_count, batch->rows, op->types + kept, added);
    while (!op->output->satisfied) {
        TablePiece piece;
        arena_reset(&op->scratch);
        if (!table_cursor_next(cursor, &op->scratch, &piece, error))
            return false;
        if (!piece.rows)
            break;
        const Vector **columns = NEW_ARRAY(&op->scratch, const Vector *, op->column_count);
        for (uint32_t i = 0; i < added; i++)
            columns[kept + i] = piece.columns[i];
        Unnested rows = {{piece.rows, op->column_count, columns, &op->scratch, fetch_unnested}, batch, {piece.sources}};
        if (!operator_emit(op, &rows.batch, error))
            return false;
    }
    return true;
}

static bool offer_to_unnest(Operator *op, uint32_t column, FilterOffer *offer, bool saves_work UNUSED) {
    return column < op->inputs[0]->column_count && offer_below(op, column, offer, true);
}

const OperatorClass UNNEST_OPERATOR = {
    sizeof(Computing), 1, 1, check_unnest, .run = operator_pull, .push = push_unnest, .offer = offer_to_unnest};

typedef struct {
    Operator op;
    FilterOffer *offers; /* for each key */
} KeyFiltering;

/* The keys' filters, which are NULL if memory was too short to make them. */
typedef struct {
    Sink sink;
    const Operator *op;
    Arena arena;
    RowStore keys;
    const KeyFilter **filters;
} SharedKeys;

static bool check_key_filter(const Plan *plan, const PlanOperator *op) {
    for (size_t i = 0; op->join && i < op->join->n_keys; i++)
        if (op->join->keys[i]->probe >= op->n_types || op->join->keys[i]->build >= plan_input(plan, op, 1)->n_types)
            return false;
    return op->join && keeps_columns(plan, op);
}

static void init_key_filter(Operator *op) {
    const PlanJoin *join = op->plan->join;
    FilterOffer *offers = ((KeyFiltering *)op)->offers = NEW_ARRAY(op->arena, FilterOffer, join->n_keys);
    for (size_t i = 0; i < join->n_keys; i++)
        operator_offer(op->inputs[0], join->keys[i]->probe, &offers[i], true);
}

static bool collect_keys(Sink *sink, Batch *batch, Error *error UNUSED) {
    SharedKeys *shared = (SharedKeys *)sink;
    row_store_append(&shared->keys, batch, NULL, batch->rows);
    sink->satisfied = memory_is_short(shared->op->context, shared->keys.rows, row_store_bytes(&shared->keys), 0);
    return true;
}

static void free_keys(void *made) {
    SharedKeys *shared = made;
    arena_free(&shared->arena);
    g_free(shared);
}

static void *make_keys(Operator *op, Error *error) {
    const PlanJoin *join = op->plan->join;
    SharedKeys *shared = g_new(SharedKeys, 1);
    *shared = (SharedKeys){{collect_keys}, op, {.budget = op->context->budget}};
    Arena *arena = &shared->arena;
    shared->keys =
        row_store_new(arena, operator_input_types(op, 1, arena), plan_input(op->context->plan, op->plan, 1)->n_types);
    shared->filters = NEW_ARRAY(arena, const KeyFilter *, join->n_keys);
    bool ok = operator_run_once(op, &shared->sink, error);
    const Vector **keys = row_store_seal(&shared->keys);
    for (size_t i = 0; ok && !shared->sink.satisfied && i < join->n_keys; i++)
        shared->filters[i] = key_filter_new(arena, keys[join->keys[i]->build], join->keys[i]->nulls_match, true);
    row_store_release(&shared->keys);
    if (!ok)
        free_keys(shared);
    return ok ? shared : NULL;
}

static bool run_key_filter(Operator *op, uint32_t distribution, Error *error) {
    const SharedKeys *shared = operator_shared(op, make_keys, free_keys, error);
    for (size_t i = 0; shared && i < op->plan->join->n_keys; i++)
        filter_offer_set(&((KeyFiltering *)op)->offers[i], shared->filters[i]);
    return shared && operator_run(op->inputs[0], distribution, op->output, error);
}

const OperatorClass KEY_FILTER_OPERATOR = {
    sizeof(KeyFiltering), 2, 2, check_key_filter, init_key_filter, run_key_filter, .offer = offer_below};
