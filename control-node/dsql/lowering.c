#include "control-node/dsql/lowering.h"

static char *column_name(Lowering *lowering, ColumnId column) {
    const char *name = lowering->query->columns.items[column].name;
    return name && *name ? (char *)name : arena_printf(lowering->arena, "col%u", column);
}

PlanOperator *add_operator(Lowering *lowering, OperatorKind kind, const Path *path, const Stream *inputs,
                           uint32_t input_count, ColumnList layout, Stream *output) {
    Arena *arena = lowering->arena;
    PlanOperator *op = NEW_MESSAGE(lowering, PlanOperator, PLAN_OPERATOR__INIT);
    op->kind = kind;
    op->whole = path->placement.kind != PLACE_SPREAD;
    op->estimated_rows = path->rows;
    op->inputs = RAW_ARRAY(arena, uint32_t, op->n_inputs = input_count);
    for (uint32_t i = 0; i < input_count; i++)
        op->inputs[i] = inputs[i].index;
    op->types = RAW_ARRAY(arena, uint64_t, op->n_types = layout.count);
    for (uint32_t i = 0; i < layout.count; i++)
        op->types[i] = type_pack(query_type(lowering->query, layout.items[i]));
    op->column_names = RAW_ARRAY(arena, char *, op->n_column_names = layout.count);
    for (uint32_t i = 0; i < op->n_column_names; i++)
        op->column_names[i] = column_name(lowering, layout.items[i]);
    *output = (Stream){lowering->operators.count, layout};
    LIST_PUSH(arena, lowering->operators, op);
    return op;
}

static uint32_t lower_expr(Lowering *lowering, const Expr *expr, ColumnList layout) {
    return expr_to_plan(lowering->arena, &lowering->expressions, expr_at_positions(lowering->arena, expr, layout));
}

void lower_exprs(Lowering *lowering, PlanOperator *op, ExprList exprs, ColumnList layout) {
    op->expressions = RAW_ARRAY(lowering->arena, uint32_t, op->n_expressions = exprs.count);
    for (uint32_t i = 0; i < exprs.count; i++)
        op->expressions[i] = lower_expr(lowering, exprs.items[i], layout);
}

uint32_t lower_conditions(Lowering *lowering, ExprList conditions, ColumnList layout) {
    return conditions.count
               ? lower_expr(lowering, expr_and(lowering->arena, conditions.items, conditions.count), layout)
               : 0;
}

Stream with_definitions(Lowering *lowering, const Path *path, Stream input, ColumnList layout,
                        const Substitution *definitions) {
    ExprList exprs = {0};
    bool unchanged = layout.count == input.layout.count;
    for (uint32_t i = 0; i < layout.count; i++) {
        int32_t at = column_position(definitions->from, layout.items[i]);
        const Expr *expr = at < 0 ? query_column(lowering->query, layout.items[i]) : definitions->to.items[at];
        unchanged = unchanged && expr->kind == EXPR_COLUMN && expr->column == input.layout.items[i] &&
                    type_equal(query_type(lowering->query, layout.items[i]), query_type(lowering->query, expr->column));
        LIST_PUSH(lowering->arena, exprs, expr);
    }
    Stream output = {input.index, layout};
    if (!unchanged)
        lower_exprs(lowering, add_operator(lowering, OPERATOR_KIND__PROJECT, path, &input, 1, layout, &output), exprs,
                    input.layout);
    return output;
}

Stream with_layout(Lowering *lowering, const Path *path, Stream input, ColumnList layout) {
    return with_definitions(lowering, path, input, layout, &(Substitution){0});
}

Stream with_computed(Lowering *lowering, const Path *path, Stream input, ExprList exprs, ColumnSet kept,
                     ColumnList *columns) {
    Substitution definitions = {0};
    ColumnList layout = needed_of(lowering, input.layout, kept);
    FOR_EACH (expr, exprs) {
        bool computed = (*expr)->kind != EXPR_COLUMN;
        ColumnId column = computed ? query_add_column(lowering->query, NULL, (*expr)->type, true) : (*expr)->column;
        if (computed)
            substitution_add(lowering->arena, &definitions, column, *expr);
        if (column_position(layout, column) < 0)
            LIST_PUSH(lowering->arena, layout, column);
        LIST_PUSH(lowering->arena, *columns, column);
    }
    return with_definitions(lowering, path, input, layout, &definitions);
}

ColumnList needed_of(Lowering *lowering, ColumnList layout, ColumnSet needed) {
    ColumnList columns = {0};
    ColumnSet seen = {0};
    FOR_EACH (column, layout)
        if (set_has(needed, *column) && !set_has(seen, *column)) {
            LIST_PUSH(lowering->arena, columns, *column);
            set_add(lowering->arena, &seen, *column);
        }
    return columns;
}

ColumnList joined_layout(Lowering *lowering, ColumnList first, ColumnList second) {
    LIST_OWN(lowering->arena, first);
    FOR_EACH (column, second)
        LIST_PUSH(lowering->arena, first, *column);
    return first;
}

ColumnSet with_reads(Lowering *lowering, ColumnSet needed, ExprList exprs) {
    needed = set_copy(lowering->arena, needed);
    FOR_EACH (expr, exprs)
        expr_add_reads(lowering->arena, *expr, &needed);
    return needed;
}

ColumnList positions_in(Lowering *lowering, ColumnList layout, ColumnList columns) {
    ColumnList positions = {0};
    FOR_EACH (column, columns) {
        int32_t at = column_position(layout, *column);
        assert(at >= 0);
        LIST_PUSH(lowering->arena, positions, (uint32_t)at);
    }
    return positions;
}
