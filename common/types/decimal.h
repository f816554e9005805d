/* decimal.h: arithmetic on scaled integers of up to 38 digits. */
#pragma once
#include "common/types/type.h"

enum { DECIMAL_MAX_PRECISION = 38 };

extern const Int128 POWERS_OF_TEN[DECIMAL_MAX_PRECISION + 1];

static inline Int128 wide_abs(Int128 value) { return value < 0 ? -value : value; }
static inline bool wide_fits_64(Int128 value) { return value == (int64_t)value; }

static inline bool decimal_fits(Int128 value, int precision) {
    return value < POWERS_OF_TEN[precision] && value > -POWERS_OF_TEN[precision];
}

/* The least and greatest stored value of bit, an integer, decimal or money. */
Int128 exact_min(Type type);
Int128 exact_max(Type type);

static inline bool exact_fits(Type type, Int128 value) { return value >= exact_min(type) && value <= exact_max(type); }

/* An exact type as the decimal type that holds all its values. */
Type exact_as_decimal(Type type);

/* `value / divisor` for a positive divisor, with halves rounded away from zero. */
Int128 divide_rounded(Int128 value, Int128 divisor);

/* Each returns false if the result has more than 38 digits. Rescaling and multiplying round; dividing truncates. */
MUST_CHECK bool decimal_rescale(Int128 value, int from_scale, int to_scale, Int128 *result);
/* a * b / 10^drop */
MUST_CHECK bool decimal_multiply(Int128 a, Int128 b, int drop, Int128 *result);
/* a * 10^shift / b, for b other than 0 */
MUST_CHECK bool decimal_divide(Int128 a, Int128 b, int shift, Int128 *result);
/* a + b, each at its own scale */
MUST_CHECK bool decimal_add(Int128 a, int a_scale, Int128 b, int b_scale, int scale, Int128 *result);

/* The remainder of a / b, for b other than 0, at the greater of the two scales. */
Int128 decimal_remainder(Int128 a, int a_scale, Int128 b, int b_scale);

int decimal_compare(Int128 a, int a_scale, Int128 b, int b_scale);
int decimal_digits(Int128 value); /* 1 for 0 */

double decimal_to_real(Int128 value, int scale);
MUST_CHECK bool decimal_from_real(double real, int scale, Int128 *result);
