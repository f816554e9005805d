/* math.c: numeric functions. */
#include <math.h>
#include <stdlib.h>

#include "common/expr/arithmetic.h"
#include "common/expr/build.h"
#include "common/types/convert.h"

static bool domain_error(const Call *call) {
    return error_set(call->error, ERR_DOMAIN, "An invalid floating point operation occurred in %s.",
                     call->expr->function->name);
}

/* Gives a float as the call's type. */
static bool give_real(const Call *call, double real, Value *result) {
    Conversion conversion = {type_of(TYPE_FLOAT), call->expr->type, STYLE_DEFAULT};
    if (!isfinite(real))
        return isnan(real) ? domain_error(call) : error_overflow(call->error, conversion.to);
    result->real = real + 0.0;
    return conversion.to.id == TYPE_FLOAT || value_convert(call->arena, &conversion, *result, result, call->error);
}

static bool give_exact(const Call *call, Int128 number, Value *result) {
    *result = exact_value(call->expr->type, number);
    return exact_fits(call->expr->type, number) || error_overflow(call->error, call->expr->type);
}

static bool is_real(const Call *call) { return type_is_float(call_type(call, 0)); }
static Int128 first_exact(const Call *call, const Value *args) { return value_exact(call_type(call, 0), args[0]); }

static double first_real(const Call *call, const Value *args) {
    return is_real(call) ? args[0].real : decimal_to_real(first_exact(call, args), call_type(call, 0).scale);
}

static double checked_log(double x) { return x > 0 ? log(x) : NAN; }
static double checked_log10(double x) { return x > 0 ? log10(x) : NAN; }
static double cotangent(double x) { return x != 0 ? 1 / tan(x) : NAN; }
static double square(double x) { return x * x; }
static double to_degrees(double x) { return x * (180 / M_PI); }
static double to_radians(double x) { return x * (M_PI / 180); }

enum { SIN, COS, TAN, COT, ASIN, ACOS, ATAN, EXP, LOG10, SQRT, SQUARE, DEGREES, RADIANS };

static bool real_row(Call *call, const Value *args, Value *result) {
    static double (*const FUNCTIONS[])(double) = {sin, cos,           tan,  cotangent, asin,       acos,      atan,
                                                  exp, checked_log10, sqrt, square,    to_degrees, to_radians};
    return give_real(call, FUNCTIONS[call_variant(call)](first_real(call, args)), result);
}

/* Returns whether any of the values is negative. */
VECTORIZED static bool square_roots(double *restrict out, const double *values, size_t count) {
    int64_t negative = 0;
    for (size_t i = 0; i < count; i++) {
        negative |= -(int64_t)(values[i] < 0);
        out[i] = sqrt(fabs(values[i]));
    }
    return negative;
}

static Vector *sqrt_kernel(Call *call) {
    double *out;
    Vector *result = call_result(call, REP_REAL, &out);
    return square_roots(out, call->args[0]->reals, call->rows) ? call_by_rows(call) : result;
}

static bool log_row(Call *call, const Value *args, Value *result) {
    double base = call_count(call) > 1 ? checked_log(args[1].real) : 1;
    return give_real(call, base != 0 ? checked_log(args[0].real) / base : NAN, result);
}

static bool atn2_row(Call *call, const Value *args, Value *result) {
    return give_real(call, args[0].real != 0 || args[1].real != 0 ? atan2(args[0].real, args[1].real) : NAN, result);
}

static bool pi_row(Call *call, const Value *args UNUSED, Value *result) { return give_real(call, M_PI, result); }

static bool bind_power(Binding *binding) {
    if (binding->type.id == TYPE_DECIMAL)
        binding->type.precision = DECIMAL_MAX_PRECISION;
    return true;
}

static bool bind_angle(Binding *binding) {
    if (binding->type.id == TYPE_DECIMAL)
        binding->type = type_decimal(DECIMAL_MAX_PRECISION, 18);
    return true;
}

static bool power_row(Call *call, const Value *args, Value *result) {
    double base = first_real(call, args);
    if (base == 0 && args[1].real < 0)
        return error_divide_by_zero(call->error);
    return give_real(call, pow(base, args[1].real), result);
}

static bool keeps_range(const Expr *call) { return call->type.id == TYPE_DECIMAL || type_is_float(call->type); }

static bool abs_row(Call *call, const Value *args, Value *result) {
    return is_real(call) ? give_real(call, fabs(args[0].real), result)
                         : give_exact(call, wide_abs(first_exact(call, args)), result);
}

VECTORIZED static Vector *abs_kernel(Call *call) {
    const Vector *vector = call->args[0];
    if (vector->rep != REP_INT)
        return call_by_rows(call);
    Bounds bounds = vector_bounds(vector);
    bounds = (Bounds){0, MAX(-bounds.min, bounds.max)};
    if (!bounds_fit(bounds, call->expr->type))
        return call_by_rows(call);
    int64_t *restrict out;
    Vector *result = call_result(call, REP_INT, (void *)&out);
    const int64_t *values = vector->integers;
    for (size_t i = 0, rows = call->rows; i < rows; i++)
        out[i] = values[i] < 0 ? (int64_t)(0 - (uint64_t)values[i]) : values[i];
    return vector_bound(result, bounds);
}

static bool bind_sign(Binding *binding) {
    Type *type = &binding->type;
    if (type->id == TYPE_DECIMAL && type->precision == type->scale)
        *type =
            type_decimal(MIN(type->precision + 1, DECIMAL_MAX_PRECISION), MIN(type->scale, DECIMAL_MAX_PRECISION - 1));
    return true;
}

static bool sign_row(Call *call, const Value *args, Value *result) {
    return is_real(call)
               ? give_real(call, THREE_WAY(args[0].real, 0), result)
               : give_exact(call, THREE_WAY(first_exact(call, args), 0) * POWERS_OF_TEN[call->expr->type.scale],
                            result);
}

static bool bind_whole(Binding *binding) {
    if (binding->type.id == TYPE_DECIMAL)
        binding->type.scale = 0;
    return true;
}

static bool whole_is_safe(const Expr *call) { return !type_is_money(call->type); }

/* The variant is the direction. */
static bool whole_row(Call *call, const Value *args, Value *result) {
    int direction = call_variant(call);
    if (is_real(call))
        return give_real(call, direction > 0 ? ceil(args[0].real) : floor(args[0].real), result);
    Int128 number = first_exact(call, args), unit = POWERS_OF_TEN[call_type(call, 0).scale], whole = number / unit;
    whole += (number - whole * unit) * direction > 0 ? direction : 0;
    return give_exact(call, whole * POWERS_OF_TEN[call->expr->type.scale], result);
}

static double round_real(double real, int64_t places, bool truncates) {
    /* The wider type keeps the product from crossing a half that the value itself is short of. */
    int64_t digits = MIN(llabs(places), 400);
    long double unit = digits <= 18 ? (int64_t)POWERS_OF_TEN[digits] : powl(10, digits);
    long double scaled = places >= 0 ? real * unit : real / unit;
    if (fabsl(scaled) >= 0x1p53L)
        return real;
    long double whole = trunc((double)scaled);
    whole -= fabsl(whole) > fabsl(scaled) ? copysign(1, real) : 0;
    scaled = whole + (!truncates && fabsl(scaled - whole) >= 0.5 ? copysign(1, real) : 0);
    return (double)(places >= 0 ? scaled / unit : scaled * unit);
}

static bool round_row(Call *call, const Value *args, Value *result) {
    bool truncates = call_count(call) > 2 && args[2].integer;
    if (is_real(call))
        return give_real(call, round_real(args[0].real, args[1].integer, truncates), result);
    int64_t dropped = MAX(call->expr->type.scale - args[1].integer, 0);
    if (dropped > DECIMAL_MAX_PRECISION)
        return give_exact(call, 0, result);
    Int128 number = first_exact(call, args), unit = POWERS_OF_TEN[dropped];
    return give_exact(call, (truncates ? number / unit : divide_rounded(number, unit)) * unit, result);
}

/* Rounds to a multiple of 10^dropped, having moved positive and negative values so far away from zero. */
static Vector *round_exact(Call *call, int dropped, int64_t positive_push, int64_t negative_push) {
    const Vector *vector = call->args[0];
    int64_t unit = (int64_t)POWERS_OF_TEN[dropped];
    int64_t factor = (int64_t)POWERS_OF_TEN[dropped + call->expr->type.scale - vector->type.scale];
    Bounds bounds = vector_bounds(vector),
           pushed = {bounds.min - (bounds.min < 0 ? negative_push : 0), bounds.max + positive_push};
    bounds = (Bounds){pushed.min / unit * factor, pushed.max / unit * factor};
    if (!bounds_fit(pushed, type_of(TYPE_BIGINT)) || !bounds_fit(bounds, call->expr->type))
        return call_by_rows(call);
    int64_t *out, *quotients = RAW_ARRAY(call->arena, int64_t, call->rows);
    Vector *result = call_result(call, REP_INT, &out);
    integers_push(out, vector->integers, positive_push, negative_push, call->rows);
    integers_divide(quotients, out, unit, pushed, call->rows);
    integers_affine(out, quotients, factor, 0, call->rows);
    return vector_bound(result, bounds);
}

static Vector *whole_kernel(Call *call) {
    int scale = call_type(call, 0).scale;
    if (call->args[0]->rep != REP_INT || scale > 18)
        return call_by_rows(call);
    int64_t push = (int64_t)POWERS_OF_TEN[scale] - 1;
    return round_exact(call, scale, call_variant(call) > 0 ? push : 0, call_variant(call) < 0 ? push : 0);
}

static Vector *round_kernel(Call *call) {
    if (call->args[0]->rep != REP_INT || call_count(call) > 2 || !call_is_constant(call, 1))
        return call_by_rows(call);
    int64_t dropped = MAX(call->expr->type.scale - call->args[1]->integers[0], 0);
    if (dropped > 18)
        return call_by_rows(call);
    int64_t half = (int64_t)POWERS_OF_TEN[dropped] / 2;
    return round_exact(call, (int)dropped, half, half);
}

/* The first number of L'Ecuyer's combined generator (1988), which is what SQL Server gives for a seed. */
static bool rand_row(Call *call UNUSED, const Value *args, Value *result) {
    enum { FIRST_MODULUS = 2147483563, SECOND_MODULUS = 2147483399 };
    int64_t seed = llabs(args[0].integer);
    seed = seed == 0 || seed >= FIRST_MODULUS ? 12345 : seed;
    int64_t mixed = seed * 40014 % FIRST_MODULUS - INT64_C(67890) * 40692 % SECOND_MODULUS;
    result->real = (double)(mixed < 1 ? mixed + FIRST_MODULUS - 1 : mixed) * 4.656613e-10;
    return true;
}

const Function MATH_FUNCTIONS[] = {
    {"abs", "n", {0}, FAILS | CHEAP, abs_row, NULL, abs_kernel, keeps_range},
    {"sign", "n", {0}, 0, sign_row, bind_sign},
    {"ceiling", "n", {0}, FAILS, whole_row, bind_whole, whole_kernel, whole_is_safe, 1},
    {"floor", "n", {0}, FAILS, whole_row, bind_whole, whole_kernel, whole_is_safe, -1},
    {"round", "ni|i", {0}, FAILS, round_row, NULL, round_kernel},
    {"power", "nf", {0}, FAILS, power_row, bind_power},
    {"degrees", "n", {0}, FAILS, real_row, bind_angle, .variant = DEGREES},
    {"radians", "n", {0}, FAILS, real_row, bind_angle, .variant = RADIANS},
    {"sqrt", "f", {TYPE_FLOAT}, FAILS, real_row, NULL, sqrt_kernel, .variant = SQRT},
    {"square", "f", {TYPE_FLOAT}, FAILS, real_row, .variant = SQUARE},
    {"exp", "f", {TYPE_FLOAT}, FAILS, real_row, .variant = EXP},
    {"log", "f|f", {TYPE_FLOAT}, FAILS, log_row},
    {"log10", "f", {TYPE_FLOAT}, FAILS, real_row, .variant = LOG10},
    {"sin", "f", {TYPE_FLOAT}, 0, real_row, .variant = SIN},
    {"cos", "f", {TYPE_FLOAT}, 0, real_row, .variant = COS},
    {"tan", "f", {TYPE_FLOAT}, 0, real_row, .variant = TAN},
    {"cot", "f", {TYPE_FLOAT}, FAILS, real_row, .variant = COT},
    {"asin", "f", {TYPE_FLOAT}, FAILS, real_row, .variant = ASIN},
    {"acos", "f", {TYPE_FLOAT}, FAILS, real_row, .variant = ACOS},
    {"atan", "f", {TYPE_FLOAT}, 0, real_row, .variant = ATAN},
    {"atn2", "ff", {TYPE_FLOAT}, FAILS, atn2_row},
    {"pi", "", {TYPE_FLOAT}, 0, pi_row},
    {"rand", "i", {TYPE_FLOAT}, 0, rand_row},
    {0},
};
