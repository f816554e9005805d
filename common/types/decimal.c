/* decimal.c: arithmetic on scaled integers of up to 38 digits. What overflows 128 bits on the way goes through 256. */
#include "common/types/decimal.h"

#include <math.h>

#include "common/types/lookup.h"

#define E18 ((Int128)1000000000000000000)
#define SIX_POWERS(first) (first), (first)*10, (first)*100, (first)*1000, (first)*10000, (first)*100000
#define EIGHTEEN_POWERS(first) SIX_POWERS(first), SIX_POWERS((first)*1000000), SIX_POWERS((first)*1000000000000)
const Int128 POWERS_OF_TEN[] = {EIGHTEEN_POWERS((Int128)1), EIGHTEEN_POWERS(E18), (E18 * E18), (E18 * E18 * 10),
                                (E18 * E18 * 100)};

Int128 exact_max(Type type) {
    switch (type.id) {
    case TYPE_BOOLEAN:
    case TYPE_BIT:
        return 1;
    case TYPE_TINYINT:
        return UINT8_MAX;
    case TYPE_SMALLINT:
        return INT16_MAX;
    case TYPE_INT:
    case TYPE_SMALLMONEY:
        return INT32_MAX;
    case TYPE_DECIMAL:
        return POWERS_OF_TEN[type.precision] - 1;
    default:
        return INT64_MAX;
    }
}

Int128 exact_min(Type type) { return type.id <= TYPE_TINYINT ? 0 : -exact_max(type) - (type.id != TYPE_DECIMAL); }

Type exact_as_decimal(Type type) { return type_decimal(type_precision(type), type.scale); }

Int128 divide_rounded(Int128 value, Int128 divisor) {
    Uint128 magnitude = (Uint128)wide_abs(value) + (Uint128)divisor / 2;
    Uint128 quotient = (magnitude | divisor) >> 64 ? magnitude / divisor : (uint64_t)magnitude / (uint64_t)divisor;
    return value < 0 ? -(Int128)quotient : (Int128)quotient;
}

typedef struct {
    Uint128 high, low;
} Huge;

static Huge huge_add(Huge a, Huge b) { return (Huge){a.high + b.high + (a.low + b.low < a.low), a.low + b.low}; }
static Huge huge_negate(Huge a) { return huge_add((Huge){~a.high, ~a.low}, (Huge){0, 1}); }
static bool huge_is_negative(Huge a) { return a.high >> 127; }

static Huge huge_product(Uint128 a, Uint128 b) {
    Uint128 a_low = (uint64_t)a, a_high = a >> 64, b_low = (uint64_t)b, b_high = b >> 64;
    Uint128 first = a_low * b_high, second = a_high * b_low;
    Huge sum = huge_add((Huge){a_high * b_high, a_low * b_low}, (Huge){first >> 64, first << 64});
    return huge_add(sum, (Huge){second >> 64, second << 64});
}

/* `value * 10^shift`, in two's complement. */
static Huge huge_scaled(Int128 value, int shift) {
    Huge magnitude = huge_product(wide_abs(value), POWERS_OF_TEN[shift]);
    return value < 0 ? huge_negate(magnitude) : magnitude;
}

/* For a divisor below 2^127. Leaves the quotient in `*value` and returns the remainder. */
static Uint128 huge_divide(Huge *value, Uint128 divisor) {
    if (!value->high) {
        Uint128 dividend = value->low;
        value->low = dividend / divisor;
        return dividend - value->low * divisor;
    }
    Uint128 remainder = value->high % divisor;
    value->high /= divisor;
    for (int bit = 0; bit < 128; bit++) {
        remainder = remainder << 1 | value->low >> 127;
        value->low = value->low << 1 | (remainder >= divisor);
        remainder -= remainder >= divisor ? divisor : 0;
    }
    return remainder;
}

/* Drops digits from a magnitude, rounding, and gives it its sign. */
static bool huge_finish(Huge magnitude, int drop, bool negative, Int128 *result) {
    for (; drop > DECIMAL_MAX_PRECISION; drop--)
        huge_divide(&magnitude, 10);
    if (drop) {
        magnitude = huge_add(magnitude, (Huge){0, POWERS_OF_TEN[drop] / 2});
        huge_divide(&magnitude, POWERS_OF_TEN[drop]);
    }
    if (magnitude.high || magnitude.low >= (Uint128)POWERS_OF_TEN[DECIMAL_MAX_PRECISION])
        return false;
    *result = negative ? -(Int128)magnitude.low : (Int128)magnitude.low;
    return true;
}

bool decimal_rescale(Int128 value, int from_scale, int to_scale, Int128 *result) {
    if (to_scale > from_scale)
        return decimal_multiply(value, POWERS_OF_TEN[to_scale - from_scale], 0, result);
    *result = to_scale == from_scale ? value : divide_rounded(value, POWERS_OF_TEN[from_scale - to_scale]);
    return true;
}

bool decimal_multiply(Int128 a, Int128 b, int drop, Int128 *result) {
    if (!wide_fits_64(a) || !wide_fits_64(b) || drop > DECIMAL_MAX_PRECISION)
        return huge_finish(huge_product(wide_abs(a), wide_abs(b)), drop, (a < 0) != (b < 0), result);
    *result = drop ? divide_rounded(a * b, POWERS_OF_TEN[drop]) : a * b;
    return true;
}

bool decimal_divide(Int128 a, Int128 b, int shift, Int128 *result) {
    Uint128 divisor = wide_abs(b);
    int first = MIN(shift, DECIMAL_MAX_PRECISION), rest = shift - first;
    Huge quotient = huge_product(wide_abs(a), POWERS_OF_TEN[first]);
    Uint128 remainder = huge_divide(&quotient, divisor);
    if (rest && !quotient.high) {
        Huge more = huge_product(remainder, POWERS_OF_TEN[rest]);
        huge_divide(&more, divisor);
        quotient = huge_add(huge_product(quotient.low, POWERS_OF_TEN[rest]), more);
    }
    return huge_finish(quotient, 0, (a < 0) != (b < 0), result);
}

static Huge aligned_sum(Int128 a, int a_scale, Int128 b, int b_scale) {
    int scale = MAX(a_scale, b_scale);
    return huge_add(huge_scaled(a, scale - a_scale), huge_scaled(b, scale - b_scale));
}

bool decimal_add(Int128 a, int a_scale, Int128 b, int b_scale, int scale, Int128 *result) {
    if (a_scale == scale && b_scale == scale)
        return !__builtin_add_overflow(a, b, result) && decimal_fits(*result, DECIMAL_MAX_PRECISION);
    Huge sum = aligned_sum(a, a_scale, b, b_scale);
    bool negative = huge_is_negative(sum);
    int exact_scale = MAX(a_scale, b_scale);
    return huge_finish(negative ? huge_negate(sum) : sum, MAX(exact_scale - scale, 0), negative, result) &&
           decimal_rescale(*result, MIN(exact_scale, scale), scale, result);
}

Int128 decimal_remainder(Int128 a, int a_scale, Int128 b, int b_scale) {
    int scale = MAX(a_scale, b_scale);
    Int128 divisor;
    if (!decimal_rescale(wide_abs(b), b_scale, scale, &divisor))
        return a;
    Huge dividend = huge_scaled(wide_abs(a), scale - a_scale);
    Int128 remainder = (Int128)huge_divide(&dividend, divisor);
    return a < 0 ? -remainder : remainder;
}

int decimal_compare(Int128 a, int a_scale, Int128 b, int b_scale) {
    Huge difference = aligned_sum(a, a_scale, -b, b_scale);
    return huge_is_negative(difference) ? -1 : difference.high || difference.low;
}

int decimal_digits(Int128 value) {
    int digits = 1;
    while (digits < DECIMAL_MAX_PRECISION && !decimal_fits(value, digits))
        digits++;
    return digits;
}

double decimal_to_real(Int128 value, int scale) {
    if (scale <= 18 && wide_abs(value) <= (Int128)1 << 53)
        return (double)(int64_t)value / (double)(int64_t)POWERS_OF_TEN[scale];
    /* Without its trailing zeros, so that a number gives one float at whatever scale it is held. */
    if (scale && value % 10 == 0)
        return decimal_to_real(value / 10, scale - 1);
    return scale ? (double)((long double)value / (long double)POWERS_OF_TEN[scale]) : (double)value;
}

bool decimal_from_real(double real, int scale, Int128 *result) {
    if (!(fabs(real) < 1e38))
        return false;
    int exponent;
    uint64_t mantissa = (uint64_t)ldexp(frexp(fabs(real), &exponent), 53);
    exponent -= 53;
    Huge scaled = huge_product((Uint128)mantissa << MAX(exponent, 0), POWERS_OF_TEN[scale]);
    if (exponent < 0) {
        /* Keeps one bit below the point, to round with. */
        for (int shift = MIN(-exponent - 1, 256), step; shift > 0; shift -= step) {
            step = MIN(shift, 64);
            scaled = (Huge){scaled.high >> step, scaled.low >> step | scaled.high << (128 - step)};
        }
        scaled = huge_add(scaled, (Huge){0, 1});
        scaled = (Huge){scaled.high >> 1, scaled.low >> 1 | scaled.high << 127};
    }
    return huge_finish(scaled, 0, real < 0, result);
}
