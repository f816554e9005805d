/* arithmetic.c: see arithmetic.h. Where the operands' bounds prove that every result fits 64 bits and its type, the
 * loop has no checks. NULL rows hold any number, so those loops wrap. */
#include "common/expr/arithmetic.h"

#include <math.h>

#include "common/types/convert.h"

enum { WORD_DIGITS = 18 }; /* the most that always fit 64 bits */

bool error_divide_by_zero(Error *error) {
    return error_set(error, ERR_DIVIDE_BY_ZERO, "Divide by zero error encountered.");
}

typedef struct {
    const int64_t *values;
    bool is_constant;
    Bounds bounds;
} Operand;

static bool fits_word(Bounds bounds) { return wide_fits_64(bounds.min) && wide_fits_64(bounds.max); }
static Int128 magnitude(Bounds bounds) { return MAX(-bounds.min, bounds.max); }

/* Multiplies it by a power of ten, unless that might not fit. */
static bool scale_up(const Call *call, Operand *operand, int digits) {
    if (digits == 0)
        return true;
    if (digits < 0 || digits > WORD_DIGITS)
        return false;
    Int128 factor = POWERS_OF_TEN[digits];
    Bounds bounds = {operand->bounds.min * factor, operand->bounds.max * factor};
    if (!fits_word(bounds))
        return false;
    size_t count = operand->is_constant ? 1 : call->rows;
    int64_t *scaled = RAW_ARRAY(call->arena, int64_t, count);
    integers_affine(scaled, operand->values, (int64_t)factor, 0, count);
    *operand = (Operand){scaled, operand->is_constant, bounds};
    return true;
}

VECTORIZED static void combine_integers(int sign, int64_t *restrict out, const int64_t *a, const int64_t *b,
                                        size_t count) {
    if (sign == '+')
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)((uint64_t)a[i] + (uint64_t)b[i]);
    else if (sign == '-')
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)((uint64_t)a[i] - (uint64_t)b[i]);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)((uint64_t)a[i] * (uint64_t)b[i]);
}

static Bounds result_bounds(int sign, Bounds a, Bounds b) {
    if (sign == '+')
        return (Bounds){a.min + b.min, a.max + b.max};
    if (sign == '-')
        return (Bounds){a.min - b.max, a.max - b.min};
    Int128 p = a.min * b.min, q = a.min * b.max, r = a.max * b.min, s = a.max * b.max;
    return (Bounds){MIN(MIN(p, q), MIN(r, s)), MAX(MAX(p, q), MAX(r, s))};
}

static Vector *add_or_multiply(const Call *call, int sign, Operand a, Operand b) {
    Bounds bounds = result_bounds(sign, a.bounds, b.bounds);
    if (!bounds_fit(bounds, call->expr->type))
        return NULL;
    int64_t *out;
    Vector *result = call_result(call, REP_INT, &out);
    if (sign == '*' && (a.is_constant || b.is_constant))
        integers_affine(out, b.is_constant ? a.values : b.values, b.is_constant ? *b.values : *a.values, 0, call->rows);
    else if (b.is_constant)
        integers_affine(out, a.values, 1, sign == '+' ? *b.values : (int64_t)(0 - (uint64_t)*b.values), call->rows);
    else if (a.is_constant)
        integers_affine(out, b.values, sign == '+' ? 1 : -1, *a.values, call->rows);
    else
        combine_integers(sign, out, a.values, b.values, call->rows);
    return vector_bound(result, bounds);
}

VECTORIZED static void quotients_to_remainders(int64_t *restrict out, const int64_t *values, int64_t divisor,
                                               size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = (int64_t)((uint64_t)values[i] - (uint64_t)out[i] * (uint64_t)divisor);
}

static Vector *divide(const Call *call, int sign, Operand a, Operand b) {
    Int128 most = sign == '%' ? MIN(magnitude(a.bounds), MAX(magnitude(b.bounds) - 1, 0)) : magnitude(a.bounds);
    Bounds bounds = {a.bounds.min < 0 || (sign == '/' && b.bounds.min < 0) ? -most : 0, most};
    bool by_constant = b.is_constant && *b.values > 0;
    if (by_constant && sign == '/')
        bounds = (Bounds){a.bounds.min / *b.values, a.bounds.max / *b.values};
    if (!bounds_fit(bounds, call->expr->type) || a.bounds.min == INT64_MIN)
        return NULL;
    int64_t *out;
    Vector *result = call_result(call, REP_INT, &out);
    if (by_constant) {
        integers_divide(out, a.values, *b.values, a.bounds, call->rows);
        if (sign == '%')
            quotients_to_remainders(out, a.values, *b.values, call->rows);
        return vector_bound(result, bounds);
    }
    for (size_t i = 0, rows = call->rows; i < rows; i++) {
        bool skips = call_skips(call, i);
        int64_t x = skips ? 0 : a.values[a.is_constant ? 0 : i], y = skips ? 1 : b.values[b.is_constant ? 0 : i];
        if (y == 0)
            return NULL;
        out[i] = sign == '/' ? x / y : x % y;
    }
    return vector_bound(result, bounds);
}

/* NULL if it needs more bits, or checks. */
static Vector *narrow_arithmetic(const Call *call, Bounds (*bounds_of)(const Vector *)) {
    Operand a = {call->args[0]->integers, call_is_constant(call, 0), bounds_of(call->args[0])};
    Operand b = {call->args[1]->integers, call_is_constant(call, 1), bounds_of(call->args[1])};
    int sign = call_variant(call), scale = call->expr->type.scale;
    int a_scale = call_type(call, 0).scale, b_scale = call_type(call, 1).scale;
    if (sign == '*') {
        /* An integer times money is at money's scale already. */
        return a_scale + b_scale == scale ? add_or_multiply(call, sign, a, b) : NULL;
    }
    if (sign == '/')
        return scale_up(call, &a, scale - a_scale + b_scale) ? divide(call, sign, a, b) : NULL;
    if (!scale_up(call, &a, scale - a_scale) || !scale_up(call, &b, scale - b_scale))
        return NULL;
    return sign == '%' ? divide(call, sign, a, b) : add_or_multiply(call, sign, a, b);
}

static inline Int128 exact_at(const Vector *vector, size_t row) {
    row = vector->form == FORM_CONSTANT ? 0 : row;
    return vector->rep == REP_INT ? vector->integers[row] : vector->wides[row];
}

static inline bool exact_row(int sign, Int128 a, int a_scale, Int128 b, int b_scale, int scale, Int128 *result) {
    int shift = scale - a_scale + b_scale;
    switch (sign) {
    case '*':
        return decimal_multiply(a, b, a_scale + b_scale - scale, result);
    case '/':
        if (shift > WORD_DIGITS || !wide_fits_64(a))
            return decimal_divide(a, b, shift, result);
        *result = a * (int64_t)POWERS_OF_TEN[shift] / b;
        return true;
    case '%':
        *result = decimal_remainder(a, a_scale, b, b_scale);
        return true;
    default:
        return decimal_add(a, a_scale, sign == '+' ? b : -b, b_scale, scale, result);
    }
}

static Vector *wide_arithmetic(const Call *call) {
    Type type = call->expr->type;
    int sign = call_variant(call), a_scale = call_type(call, 0).scale, b_scale = call_type(call, 1).scale;
    Int128 least = exact_min(type), most = exact_max(type), *out;
    Rep rep = type_rep(type);
    Vector *result = call_result(call, rep, &out);
    for (size_t i = 0; i < call->rows; i++) {
        Int128 a = exact_at(call->args[0], i), b = exact_at(call->args[1], i), value = 0;
        if (!call_skips(call, i)) {
            if (b == 0 && (sign == '/' || sign == '%')) {
                error_divide_by_zero(call->error);
                return NULL;
            }
            if (!exact_row(sign, a, a_scale, b, b_scale, type.scale, &value) || value < least || value > most) {
                error_overflow(call->error, type);
                return NULL;
            }
        }
        if (rep == REP_WIDE)
            out[i] = value;
        else
            ((int64_t *)out)[i] = (int64_t)value;
    }
    result->nulls = call->nulls;
    return vector_tighten(call->arena, result);
}

Vector *exact_arithmetic(Call *call) {
    if (call->args[0]->rep != REP_INT || call->args[1]->rep != REP_INT)
        return wide_arithmetic(call);
    Vector *result = narrow_arithmetic(call, vector_bounds);
    result = result ? result : narrow_arithmetic(call, vector_measure);
    return result ? result : wide_arithmetic(call);
}

/* Adding zero turns -0 into 0. */
#define REAL_ROWS(a, b)                                                                                                \
    do {                                                                                                               \
        if (sign == '+')                                                                                               \
            for (size_t i = 0; i < count; i++)                                                                         \
                out[i] = (a) + (b);                                                                                    \
        else if (sign == '-')                                                                                          \
            for (size_t i = 0; i < count; i++)                                                                         \
                out[i] = (a) - (b);                                                                                    \
        else if (sign == '*')                                                                                          \
            for (size_t i = 0; i < count; i++)                                                                         \
                out[i] = (a) * (b) + 0.0;                                                                              \
        else                                                                                                           \
            for (size_t i = 0; i < count; i++)                                                                         \
                out[i] = (a) / (b) + 0.0;                                                                              \
    } while (0)

/* Returns whether all results are finite. */
VECTORIZED static bool combine_reals(int sign, double *restrict out, const Vector *left, const Vector *right,
                                     bool is_single, size_t count) {
    const double *a = left->reals, *b = right->reals;
    double first_a = *a, first_b = *b;
    if (right->form == FORM_CONSTANT)
        REAL_ROWS(a[i], first_b);
    else if (left->form == FORM_CONSTANT)
        REAL_ROWS(first_a, b[i]);
    else
        REAL_ROWS(a[i], b[i]);
    for (size_t i = 0; is_single && i < count; i++)
        out[i] = (float)out[i];
    uint64_t carries = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &out[i], sizeof bits);
        carries |= (bits & INT64_MAX) + (UINT64_C(1) << 52); /* an exponent of all ones carries into the sign */
    }
    return !(carries >> 63);
}

Vector *real_arithmetic(Call *call) {
    double *out;
    Vector *result = call_result(call, REP_REAL, &out);
    const Vector *right = call->args[1];
    if (combine_reals(call_variant(call), out, call->args[0], right, result->type.id == TYPE_REAL, call->rows))
        return result;
    for (size_t i = 0; i < call->rows; i++) {
        if (call_skips(call, i)) {
            out[i] = 0;
        } else if (!isfinite(out[i])) {
            if (call_variant(call) == '/' && right->reals[right->form == FORM_CONSTANT ? 0 : i] == 0)
                error_divide_by_zero(call->error);
            else
                error_overflow(call->error, result->type);
            return NULL;
        }
    }
    return result;
}
