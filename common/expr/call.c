/* call.c: runs a function over vectors, and the tools that kernels share. */
#include "common/expr/function.h"
#include "common/types/decimal.h"
#include "common/vector/gather.h"

Vector *vector_retype(Arena *arena, const Vector *vector, Type type) {
    Vector *copy = arena_alloc(arena, sizeof *copy);
    *copy = *vector;
    copy->type = type;
    copy->dictionary_id = 0;
    return copy;
}

Bounds vector_measure(const Vector *vector) {
    int64_t min = INT64_MAX, max = INT64_MIN;
    integer_bounds(vector->integers, vector->nulls, vector->form == FORM_CONSTANT ? 1 : vector->count, &min, &max);
    return min <= max ? (Bounds){min, max} : (Bounds){0, 0};
}

Bounds vector_bounds(const Vector *vector) {
    return vector->bounded && vector->form != FORM_CONSTANT ? (Bounds){vector->min, vector->max}
                                                            : vector_measure(vector);
}

bool bounds_fit(Bounds bounds, Type type) {
    return wide_fits_64(bounds.min) && wide_fits_64(bounds.max) && bounds.min >= exact_min(type) &&
           bounds.max <= exact_max(type);
}

Vector *vector_tighten(Arena *arena, Vector *vector) {
    if (vector->rep == REP_WIDE && vector->type.id == TYPE_DECIMAL) {
        int64_t *narrow = RAW_ARRAY(arena, int64_t, vector->count);
        for (size_t i = 0; i < vector->count; i++) {
            narrow[i] = (int64_t)vector->wides[i];
            if (narrow[i] != vector->wides[i] && !(vector->nulls && vector->nulls[i]))
                return vector;
        }
        vector->integers = narrow;
        vector->rep = REP_INT;
    }
    return vector->rep == REP_INT ? vector_bound(vector, vector_measure(vector)) : vector;
}

VECTORIZED void integers_affine(int64_t *restrict out, const int64_t *values, int64_t factor, int64_t addend,
                                size_t count) {
    if (factor == 1)
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)((uint64_t)addend + (uint64_t)values[i]);
    else if (factor == -1)
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)((uint64_t)addend - (uint64_t)values[i]);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)((uint64_t)addend + (uint64_t)values[i] * (uint64_t)factor);
}

VECTORIZED void integers_push(int64_t *restrict out, const int64_t *values, int64_t positive, int64_t negative,
                              size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = (int64_t)((uint64_t)values[i] + (uint64_t)(values[i] < 0 ? -negative : positive));
}

/* Multiplies by a reciprocal that is rounded up, with enough bits that no quotient is off (Granlund and Montgomery). */
VECTORIZED void integers_divide(int64_t *restrict out, const int64_t *values, int64_t divisor, Bounds bounds,
                                size_t count) {
    int bits = divisor == 1 ? 0 : 64 - __builtin_clzll((uint64_t)divisor - 1);
    if (bounds.min >= 0 && bounds.max <= INT32_MAX && divisor <= INT32_MAX) {
        uint64_t reciprocal = ((uint64_t)1 << (31 + bits)) / (uint64_t)divisor + 1;
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)((uint64_t)values[i] * reciprocal >> (31 + bits));
    } else if (bits && bounds.min > INT64_MIN) {
        uint64_t reciprocal = (uint64_t)(((Uint128)1 << (63 + bits)) / (uint64_t)divisor) + 1;
        for (size_t i = 0; i < count; i++) {
            uint64_t sign = (uint64_t)(values[i] >> 63), magnitude = ((uint64_t)values[i] ^ sign) - sign;
            uint64_t quotient = (uint64_t)((Uint128)magnitude * reciprocal >> 64) >> (bits - 1);
            out[i] = (int64_t)((quotient ^ sign) - sign);
        }
    } else {
        for (size_t i = 0; i < count; i++)
            out[i] = values[i] / divisor;
    }
}

static inline void load_value(const Vector *vector, size_t row, Value *value) {
    value->is_null = vector->nulls && vector->nulls[row];
    if (vector->rep == REP_WIDE || vector->rep == REP_TEXT)
        value->wide = vector->wides[row];
    else
        value->wide = vector->integers[row]; /* its low half is the integer or the real */
}

Vector *call_by_rows(Call *call) {
    uint32_t count = call_count(call), varying_count = 0;
    Value *values = RAW_ARRAY(call->arena, Value, count);
    uint32_t *varying = RAW_ARRAY(call->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        if (call_is_constant(call, i))
            load_value(call->args[i], 0, &values[i]);
        else
            varying[varying_count++] = i;
    Rep rep = type_rep(call->expr->type);
    int64_t *out;
    Vector *result = call_result(call, rep, &out);
    uint8_t *nulls = NULL;
    const Function *function = expr_function(call->expr);
    for (size_t row = 0; row < call->rows; row++) {
        Value value = {.is_null = call_skips(call, row), .wide = 0};
        if (!value.is_null) {
            for (uint32_t i = 0; i < varying_count; i++)
                load_value(call->args[varying[i]], row, &values[varying[i]]);
            if (!function->row(call, values, &value))
                return NULL;
        }
        if (value.is_null) {
            nulls = nulls ? nulls : arena_zeroed(call->arena, call->rows);
            nulls[row] = 1;
            value = rep == REP_TEXT ? (Value){.text = TEXT("")} : (Value){.wide = 0};
        }
        if (rep_size(rep) == sizeof *out)
            out[row] = value.integer;
        else
            ((Text *)out)[row] = (Text){value.text.data, value.text.size};
    }
    result->nulls = nulls;
    return vector_tighten(call->arena, result);
}

VECTORIZED static const uint8_t *either_null(Arena *arena, const uint8_t *a, const uint8_t *b, size_t count) {
    if (!a || !b || a == b)
        return a ? a : b;
    uint8_t *restrict either = arena_alloc(arena, count);
    for (size_t i = 0; i < count; i++)
        either[i] = a[i] | b[i];
    return either;
}

const Vector *call_run(Call *call) {
    const Function *function = expr_function(call->expr);
    uint32_t rows = call->rows;
    bool varies = function->flags & VOLATILE;
    for (uint32_t i = 0; i < call_count(call); i++) {
        if (call->args[i]->form == FORM_DICTIONARY)
            call->args[i] = call_flat(call, i);
        varies |= !call_is_constant(call, i);
        if (function->flags & TAKES_NULL)
            continue;
        if (!call_is_constant(call, i))
            call->nulls = either_null(call->arena, call->nulls, call->args[i]->nulls, rows);
        else if (vector_is_null(call->args[i], 0))
            return vector_constant(call->arena, call->expr->type, NULL_VALUE, rows);
    }
    if (!varies) {
        call->rows = 1;
        for (uint32_t i = 0; i < call_count(call); i++)
            call->args[i] = vector_slice(call->arena, call->args[i], 0, 1);
    }
    Vector *result = function->kernel ? function->kernel(call) : call_by_rows(call);
    if (!result)
        return NULL;
    result->nulls = result->nulls ? result->nulls : call->nulls;
    if (!varies) {
        result->form = FORM_CONSTANT;
        result->count = rows;
    }
    return result;
}
