/* gather.c: see gather.h. */
#include "common/vector/gather.h"

#include <string.h>

#include "common/types/word.h"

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

/* Many lanes, because one running minimum would wait on its own comparison. */
static inline __attribute__((always_inline)) size_t bound_lanes(const int64_t *values, const uint8_t *nulls,
                                                                size_t count, int64_t *min, int64_t *max) {
    enum { LANES = 16 };
    int64_t lows[LANES], highs[LANES];
    size_t done = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        lows[lane] = *min, highs[lane] = *max;
    for (; done + LANES <= count; done += LANES)
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            int64_t value = values[done + lane], null = nulls ? -(int64_t)nulls[done + lane] : 0;
            int64_t low = (value & ~null) | (INT64_MAX & null), high = (value & ~null) | (INT64_MIN & null);
            lows[lane] = MIN(lows[lane], low);
            highs[lane] = MAX(highs[lane], high);
        }
    for (size_t lane = 0; lane < LANES; lane++)
        *min = MIN(*min, lows[lane]), *max = MAX(*max, highs[lane]);
    return done;
}

VECTORIZED void integer_bounds(const int64_t *values, const uint8_t *nulls, uint32_t count, int64_t *min,
                               int64_t *max) {
    int64_t low = *min, high = *max;
    size_t i = 0;
    if (count >= 64)
        i = nulls ? bound_lanes(values, nulls, count, &low, &high) : bound_lanes(values, NULL, count, &low, &high);
    for (; i < count; i++) {
        bool is_null = nulls && nulls[i];
        low = MIN(low, is_null ? INT64_MAX : values[i]);
        high = MAX(high, is_null ? INT64_MIN : values[i]);
    }
    *min = low;
    *max = high;
}

/* For each set of 8 bits, the places of those that are 1. */
static uint8_t bit_places[256][8];

__attribute__((constructor)) static void list_bit_places(void) {
    for (int bits = 0; bits < 256; bits++)
        for (int bit = 0, count = 0; bit < 8; bit++)
            if (bits >> bit & 1)
                bit_places[bits][count++] = (uint8_t)bit;
}

VECTORIZED uint32_t bytes_list(const uint8_t *bytes, uint8_t wanted, uint32_t count, uint32_t *places) {
    typedef uint8_t Bytes __attribute__((vector_size(8), aligned(1)));
    typedef uint32_t Places __attribute__((vector_size(32), aligned(4)));
    uint32_t found = 0, i = 0;
    for (; i + 8 <= count; i += 8) {
        /* The bytes are below 128, so adding 127 sets the top bit of exactly those that differ. */
        uint64_t equal = ~((word_load(bytes + i) ^ EVERY_BYTE(wanted)) + EVERY_BYTE(0x7F)) & EVERY_BYTE(0x80);
        uint32_t bits = (uint32_t)(equal * UINT64_C(0x0002040810204081) >> 56);
        *(Places *)(places + found) = __builtin_convertvector(*(const Bytes *)bit_places[bits], Places) + i;
        found += (uint32_t)__builtin_popcount(bits);
    }
    for (; i < count; i++) {
        places[found] = i;
        found += bytes[i] == wanted;
    }
    return found;
}

VECTORIZED void near_integer_bounds(const int64_t *values, const uint8_t *nulls, uint32_t count, int64_t base,
                                    int64_t *min, int64_t *max) {
    uint32_t low = UINT32_MAX, high = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t offset = (uint32_t)values[i] - (uint32_t)base, null = nulls ? -(uint32_t)nulls[i] : 0;
        low = MIN(low, offset | null);
        high = MAX(high, offset & ~null);
    }
    if (low <= high) {
        *min = MIN(*min, base + low);
        *max = MAX(*max, base + high);
    }
}
