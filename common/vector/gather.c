/* gather.c: see gather.h. */
#include "common/vector/gather.h"

#include <string.h>

static inline void gather_sized(char *restrict out, const char *values, size_t size, const uint32_t *rows,
                                uint32_t count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * size, values + rows[i] * size, size);
}

void gather(void *restrict out, const void *values, size_t size, const uint32_t *rows, uint32_t count) {
    if (!count)
        return;
    if (!rows)
        memcpy(out, values, size * count);
    else if (size == 8)
        gather_sized(out, values, 8, rows, count);
    else if (size == 4)
        gather_sized(out, values, 4, rows, count);
    else if (size == 16)
        gather_sized(out, values, 16, rows, count);
    else
        gather_sized(out, values, 1, rows, count);
}

VECTORIZED void integer_bounds(const int64_t *values, const uint8_t *nulls, uint32_t count, int64_t *min,
                               int64_t *max) {
    /* Many lanes, because one running minimum would wait on its own comparison. */
    enum { LANES = 16 };
    int64_t low = *min, high = *max;
    size_t i = 0;
    if (!nulls && count >= 4 * LANES) {
        int64_t lows[LANES], highs[LANES];
        for (size_t lane = 0; lane < LANES; lane++)
            lows[lane] = low, highs[lane] = high;
        for (; i + LANES <= count; i += LANES)
            for (size_t lane = 0; lane < LANES; lane++) {
                lows[lane] = MIN(lows[lane], values[i + lane]);
                highs[lane] = MAX(highs[lane], values[i + lane]);
            }
        for (size_t lane = 0; lane < LANES; lane++)
            low = MIN(low, lows[lane]), high = MAX(high, highs[lane]);
    }
    for (; i < count; i++) {
        bool is_null = nulls && nulls[i];
        low = MIN(low, is_null ? INT64_MAX : values[i]);
        high = MAX(high, is_null ? INT64_MIN : values[i]);
    }
    *min = low;
    *max = high;
}
