/* gather.h: the loops that copy listed elements of plain arrays, and measure integers. */
#pragma once
#include "common/base/base.h"

/* out[i] = values[rows[i]], for elements of 1, 4, 8 or 16 bytes. NULL `rows` means the first `count`. */
void gather(void *restrict out, const void *values, size_t size, const uint32_t *rows, uint32_t count);

/* Lists the places of the bytes, all below 128, that equal `wanted`, and returns their count. `places` has room for
 * all. */
uint32_t bytes_list(const uint8_t *bytes, uint8_t wanted, uint32_t count, uint32_t *places);

/* Widens [*min, *max] to take in the values that are not NULL. `nulls` may be NULL. */
void integer_bounds(const int64_t *values, const uint8_t *nulls, uint32_t count, int64_t *min, int64_t *max);

/* The same, but quicker, for values that are known to lie less than 2^32 above `base`. */
void near_integer_bounds(const int64_t *values, const uint8_t *nulls, uint32_t count, int64_t base, int64_t *min,
                         int64_t *max);
