/* results.c: what the client of a query gets: columns, or values for variables.
 * In `SELECT @s = @s + name`, the query returns `name`, and the session computes the sum for each row in turn. */
#include "control-node/binder/binding.h"

ResultColumnList describe_fields(Binder *binder, FieldList fields) {
    ResultColumnList columns = {0};
    FOR_EACH (field, fields)
        LIST_PUSH(binder->arena, columns,
                  (ResultColumn){field->name ? field->name : "", field->value->type,
                                 field->value->nullable || field->declared_nullable});
    return columns;
}

bool add_live_variable(Binder *binder, FieldList *live, const char *name) {
    const Expr *now = bind_variable(&(Site){binder}, name);
    if (now && field_find(*live, name, 0) < 0)
        LIST_PUSH(binder->arena, *live, field_of(name, new_column_like(binder, name, make_nullable(binder, now))));
    return now;
}

/* A BoundAssignment reads positions: those of the live variables first, then those of the row. */
bool plan_assignments(Binder *binder, FieldList live, FieldList *fields, BoundResult *result) {
    Arena *arena = binder->arena;
    ColumnList layout = field_columns(binder, live);
    ColumnSet variables = set_of(arena, layout);
    FieldList returned = {0};
    FOR_EACH (field, *fields) {
        Type type = live.items[field_find(live, field->name, 0)].value->type;
        const Expr *value = make_cast(binder, field->value, type, CAST_IMPLICIT);
        if (!value)
            return false;
        if (expr_reads_any(value, variables)) {
            result->accumulates = true;
            ColumnList reads = set_list(arena, set_without(arena, expr_reads(arena, value), variables));
            FOR_EACH (column, reads) {
                LIST_PUSH(arena, layout, *column);
                LIST_PUSH(arena, returned, field_of(NULL, query_column(binder->query, *column)));
            }
        } else {
            LIST_PUSH(arena, returned, field_of(NULL, value));
            value = new_column(binder, NULL, type, true);
            LIST_PUSH(arena, layout, value->column);
        }
        LIST_PUSH(arena, result->assignments, (BoundAssignment){field->name, expr_at_positions(arena, value, layout)});
    }
    FOR_EACH (variable, live)
        LIST_PUSH(arena, result->live_variables, variable->name);
    if (!returned.count)
        LIST_PUSH(arena, returned, field_of(NULL, make_int(binder, 0)));
    *fields = returned;
    return true;
}

static const Expr *fill_in(const BindContext *context, const BoundResult *result, const Expr *expr, const Value *row,
                           Error *error) {
    uint32_t variables = result->live_variables.count;
    if (expr->kind == EXPR_COLUMN && expr->column < variables)
        return context->session->variable(context->session, context->arena, result->live_variables.items[expr->column],
                                          error);
    if (expr->kind == EXPR_COLUMN)
        return expr_constant(context->arena, expr->type, row[expr->column - variables]);
    if (!expr->arg_count)
        return expr;
    const Expr **args = RAW_ARRAY(context->arena, const Expr *, expr->arg_count);
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if (!(args[i] = fill_in(context, result, expr->args[i], row, error)))
            return NULL;
    return expr_with_args(context->arena, expr, args);
}

const Expr *bound_assignment_value(const BindContext *context, const BoundResult *result, uint32_t assignment,
                                   const Value *row, Error *error) {
    return fill_in(context, result, result->assignments.items[assignment].value, row, error);
}
