/* values.c: VALUES. Constant columns are stored rows. Any other is a CASE on the row's number, so that a VALUES which
 * reads an outer row needs no more than a join with the stored rows. */
#include "control-node/binder/binding.h"

bool unify_types(Binder *binder, const Expr **values, uint32_t count) {
    ExprList given = {0};
    for (uint32_t i = 0; i < count; i++)
        if (values[i] && values[i]->type.id != TYPE_NULL)
            LIST_PUSH(binder->arena, given, values[i]);
    if (!given.count || count == 1)
        return true;
    Type type;
    if (!expr_common_type(given.items, given.count, &type, binder->error))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (values[i] && !(values[i] = make_cast(binder, values[i], type, CAST_IMPLICIT)))
            return false;
    return true;
}

bool bind_cells(Binder *binder, const Site *outer, const AstQuery *values, bool allow_default, Cells *cells) {
    uint32_t rows = values->rows.count, columns = values->rows.items[0].count;
    *cells = (Cells){NEW_ARRAY(binder->arena, const Expr *, (size_t)rows *columns), rows, columns};
    Site site = {binder, CLAUSE_OTHER, &cells->steps, .outer = outer};
    for (uint32_t row = 0; row < rows; row++) {
        for (uint32_t column = 0; column < columns; column++) {
            const AstExpr *cell = values->rows.items[row].items[column];
            if ((cell->kind != AST_DEFAULT || !allow_default) &&
                !(cells->cells[(size_t)column * rows + row] = bind_expr(&site, cell)))
                return false;
        }
    }
    for (uint32_t column = 0; column < columns; column++)
        if (!unify_types(binder, cells->cells + (size_t)column * rows, rows))
            return false;
    return true;
}

static bool all_constant(const Expr **cells, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (cells[i]->kind != EXPR_CONSTANT)
            return false;
    return true;
}

/* The stored columns, each as its cells. A NULL stands for the row's number. */
typedef LIST(const Expr **) StoredColumns;

static void store_rows(Binder *binder, Rel *rel, StoredColumns stored) {
    Value *value = RAW_ARRAY(binder->arena, Value, (size_t)rel->values.rows * stored.count);
    rel->values.cells = value;
    for (uint32_t row = 0; row < rel->values.rows; row++)
        FOR_EACH (column, stored)
            *value++ = *column ? (*column)[row]->value : (Value){.integer = row};
}

static const Expr *stored_column(Binder *binder, const Expr **cells, uint32_t count) {
    const Expr *like = cells[0];
    for (uint32_t i = 0; i < count; i++)
        if (cells[i]->value.is_null)
            like = make_nullable(binder, like);
    return new_column_like(binder, NULL, like);
}

bool cells_to_rows(Binder *binder, Cells *cells, Rows *rows) {
    Rel *rel = rel_new(binder->query, REL_VALUES, NULL);
    uint32_t count = rel->values.rows = cells->row_count;
    StoredColumns stored = {0};
    const Expr *number = NULL;
    *rows = (Rows){0};
    for (uint32_t i = 0; i < cells->column_count; i++) {
        const Expr **column = cells->cells + (size_t)i * count, *value = column[0];
        bool is_uniform = count == 1 || value->type.id == TYPE_NULL;
        if (!is_uniform && all_constant(column, count)) {
            value = stored_column(binder, column, count);
            LIST_PUSH(binder->arena, rel->columns, value->column);
            LIST_PUSH(binder->arena, stored, column);
        } else if (!is_uniform) {
            if (!number) {
                number = new_column(binder, "row", type_of(TYPE_INT), false);
                LIST_PUSH(binder->arena, rel->columns, number->column);
                LIST_PUSH(binder->arena, stored, NULL);
            }
            if (!(value = make_choice(binder, number, column, count)))
                return false;
        }
        LIST_PUSH(binder->arena, rows->fields, field_of(NULL, value));
    }
    store_rows(binder, rel, stored);
    rows->rel = steps_apply(&cells->steps, rel);
    return true;
}
