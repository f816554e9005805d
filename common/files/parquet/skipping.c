/* skipping.c: see skipping.h. Text is never judged: its bounds are in the order of bytes, and may be cut short. */
#include "common/files/parquet/skipping.h"

#include "common/files/parquet/values.h"
#include "common/types/convert.h"

/* Whether converting never puts two values in the opposite order. */
static bool keeps_order(Type from, Type to) {
    if (type_is_number(from) && type_is_number(to))
        return to.id != TYPE_BIT || from.id == TYPE_BIT;
    return type_is_temporal(from) && type_is_temporal(to) && (from.id == TYPE_TIME) == (to.id == TYPE_TIME);
}

static bool read_bound(Arena *arena, const FileField *field, Text bytes, Type type, Value *value) {
    if (!bytes.data || field->physical == PHYSICAL_BOOLEAN || field->physical == PHYSICAL_INT96 ||
        (field->width && bytes.size != field->width))
        return false;
    RawValues raw =
        field->physical >= PHYSICAL_BYTES ? (RawValues){.arrays = &bytes} : (RawValues){(const uint8_t *)bytes.data};
    Conversion conversion = {field->described.type, type, STYLE_DEFAULT};
    const Vector *vector = values_vector(arena, field, conversion.from, raw, 1, &(BadValue){0});
    return vector && value_convert(arena, &conversion, vector_value(vector, 0), value, NULL);
}

typedef struct {
    Arena *arena;
    const FileField *const *fields;
    const FileGroup *group;
} Judge;

/* The least and greatest value of a column, or of a conversion of one. False if they are not known. */
static bool find_bounds(const Judge *judge, const Expr *expr, Value bounds[2]) {
    if (expr->kind == EXPR_CAST) {
        Conversion conversion = {expr->args[0]->type, expr->type, STYLE_DEFAULT};
        return expr->arg_count == 1 && keeps_order(conversion.from, conversion.to) &&
               find_bounds(judge, expr->args[0], bounds) &&
               value_convert(judge->arena, &conversion, bounds[0], &bounds[0], NULL) &&
               value_convert(judge->arena, &conversion, bounds[1], &bounds[1], NULL);
    }
    const FileField *field = expr->kind == EXPR_COLUMN ? judge->fields[expr->column] : NULL;
    if (!field || !keeps_order(field->described.type, expr->type))
        return false;
    const Chunk *chunk = &judge->group->chunks[field->leaf];
    return !(chunk->has_old_bounds && (field->is_unsigned || field->physical >= PHYSICAL_BYTES)) &&
           read_bound(judge->arena, field, chunk->least, expr->type, &bounds[0]) &&
           read_bound(judge->arena, field, chunk->greatest, expr->type, &bounds[1]);
}

/* -1 if it is not known. */
static int64_t count_nulls(const Judge *judge, const Expr *expr) {
    const FileField *field = expr->kind == EXPR_COLUMN ? judge->fields[expr->column] : NULL;
    return field ? judge->group->chunks[field->leaf].null_count : -1;
}

static bool test_may_pass(const Judge *judge, const Expr *test) {
    Comparison comparison = test->kind == EXPR_IN ? COMPARE_EQ : test->comparison;
    bool is_mirrored = test->kind == EXPR_COMPARE && test->args[0]->kind == EXPR_CONSTANT;
    const Expr *value = test->args[is_mirrored];
    comparison = is_mirrored ? comparison_mirrored(comparison) : comparison;
    Value bounds[2];
    if (comparison != COMPARE_SAME && count_nulls(judge, value) == judge->group->rows)
        return false;
    if (comparison == COMPARE_SAME || !find_bounds(judge, value, bounds))
        return true;
    for (uint32_t i = 1; i < test->arg_count; i++) {
        const Expr *other = test->args[is_mirrored ? 0 : i];
        if (other->kind != EXPR_CONSTANT)
            return true;
        int low = value_compare(value->type, bounds[0], other->value),
            high = value_compare(value->type, bounds[1], other->value);
        if ((const bool[]){low <= 0 && high >= 0, low || high, (low < 0), low <= 0, (high > 0), high >= 0}[comparison])
            return true;
    }
    return false;
}

static bool may_be_true(const Judge *judge, const Expr *condition) {
    switch (condition->kind) {
    case EXPR_AND:
    case EXPR_OR:
        for (uint32_t i = 0; i < condition->arg_count; i++)
            if (may_be_true(judge, condition->args[i]) == (condition->kind == EXPR_OR))
                return condition->kind == EXPR_OR;
        return condition->kind == EXPR_AND;
    case EXPR_COMPARE:
    case EXPR_IN:
        return test_may_pass(judge, condition);
    case EXPR_IS_NULL:
        return count_nulls(judge, condition->args[0]) != 0;
    case EXPR_NOT:
        return condition->args[0]->kind != EXPR_IS_NULL ||
               count_nulls(judge, condition->args[0]->args[0]) != judge->group->rows;
    default:
        return true;
    }
}

bool group_may_match(const Expr *condition, const FileField *const *fields, const FileGroup *group) {
    SCOPED_ARENA(scratch);
    return may_be_true(&(Judge){&scratch, fields, group}, condition);
}
