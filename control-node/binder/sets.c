/* sets.c: UNION, EXCEPT and INTERSECT. */
#include "control-node/binder/binding.h"

/* Gives each column one type in all inputs. Returns the values, column after column. */
static const Expr **unify_inputs(Binder *binder, Rows *inputs, uint32_t count) {
    uint32_t width = inputs[0].fields.count;
    for (uint32_t i = 0; i < count; i++)
        if (inputs[i].fields.count != width)
            return bind_fail(binder, 0, ERR_SET_COLUMN_COUNT,
                             "All queries combined using a UNION, INTERSECT or EXCEPT operator must have an equal "
                             "number of expressions in their target lists.");
    const Expr **values = RAW_ARRAY(binder->arena, const Expr *, (size_t)width *count);
    for (uint32_t column = 0; column < width; column++) {
        const Expr **cells = values + (size_t)column * count;
        for (uint32_t i = 0; i < count; i++)
            cells[i] = inputs[i].fields.items[column].value;
        if (!unify_types(binder, cells, count))
            return NULL;
        for (uint32_t i = 0; i < count; i++)
            inputs[i].fields.items[column].value = cells[i];
    }
    return values;
}

static const Expr *merged_column(Binder *binder, const Rows *inputs, uint32_t count, uint32_t column) {
    const Expr *like = inputs[0].fields.items[column].value;
    bool nullable = false;
    for (uint32_t i = 0; i < count; i++) {
        const Expr *value = inputs[i].fields.items[column].value;
        nullable |= value->nullable;
        like = value->collation_label > like->collation_label ? value : like;
    }
    return new_column_like(binder, inputs[0].fields.items[column].name, nullable ? make_nullable(binder, like) : like);
}

static bool are_constant_rows(const Rows *inputs, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (!is_single_empty_row(inputs[i].rel))
            return false;
        FOR_EACH (field, inputs[i].fields)
            if (field->value->kind != EXPR_CONSTANT)
                return false;
    }
    return true;
}

bool union_all(Binder *binder, Rows *inputs, uint32_t count, Rows *rows) {
    if (count == 1) {
        *rows = inputs[0];
        return true;
    }
    FieldList first = inputs[0].fields;
    Cells cells = {unify_inputs(binder, inputs, count), count, first.count};
    if (!cells.cells)
        return false;
    for (uint32_t i = 1; i < count; i++)
        for (uint32_t column = 0; column < first.count; column++)
            first.items[column].declared_nullable |= inputs[i].fields.items[column].declared_nullable;
    if (are_constant_rows(inputs, count)) {
        if (!cells_to_rows(binder, &cells, rows))
            return false;
        for (uint32_t i = 0; i < first.count; i++)
            first.items[i].value = rows->fields.items[i].value;
        rows->fields = first;
        return true;
    }
    Rel *rel = rel_new(binder->query, REL_UNION, NULL);
    *rows = (Rows){rel, first};
    for (uint32_t i = 0; i < count; i++) {
        if (!rows_settle(binder, &inputs[i]))
            return false;
        LIST_PUSH(binder->arena, rel->inputs, inputs[i].rel);
        LIST_PUSH(binder->arena, rel->merge.sources, field_columns(binder, inputs[i].fields));
    }
    for (uint32_t i = 0; i < first.count; i++) {
        const Expr *merged = merged_column(binder, inputs, count, i), *original = cells.cells[(size_t)i * count];
        LIST_PUSH(binder->arena, rel->columns, merged->column);
        /* A column of bare NULLs can still take any type. */
        first.items[i].value = original->type.id == TYPE_NULL ? original : merged;
    }
    return true;
}

/* Each input is made distinct first, which shrinks it before it has to move. */
static bool keep_by_presence(Binder *binder, JoinKind kind, Rows *inputs, uint32_t count, Rows *rows) {
    if (!unify_inputs(binder, inputs, count))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        rows_distinct(binder, &inputs[i]);
        if (!rows_settle(binder, &inputs[i]))
            return false;
    }
    *rows = inputs[0];
    for (uint32_t i = 1; i < count; i++) {
        rows->rel = rel_join(binder->query, kind, rows->rel, inputs[i].rel, NULL);
        for (uint32_t column = 0; column < rows->fields.count; column++) {
            const Expr *same =
                make_same(binder, rows->fields.items[column].value, inputs[i].fields.items[column].value);
            if (!same)
                return false;
            LIST_PUSH(binder->arena, rows->rel->conditions, same);
        }
    }
    return true;
}

bool bind_set_operation(Binder *binder, const Site *outer, const AstQuery *query, Rows *rows) {
    uint32_t count = query->inputs.count;
    Rows *inputs = NEW_ARRAY(binder->arena, Rows, count);
    for (uint32_t i = 0; i < count; i++)
        if (!bind_query(binder, outer, query->inputs.items[i], &inputs[i]))
            return false;
    if (query->kind == AST_QUERY_EXCEPT || query->kind == AST_QUERY_INTERSECT)
        return keep_by_presence(binder, query->kind == AST_QUERY_EXCEPT ? JOIN_KIND__ANTI : JOIN_KIND__SEMI, inputs,
                                count, rows);
    if (!union_all(binder, inputs, count, rows))
        return false;
    if (query->kind == AST_QUERY_UNION)
        rows_distinct(binder, rows);
    return true;
}
