/* sums.c: where there are few groups, each gets several lanes, which rows take in turn. */
#include "common/exec/sums.h"

#include <string.h>

#include "common/vector/gather.h"

enum { LANES = 8 };

static bool lanes_pay(Grouped rows) { return rows.groups <= FEW_GROUPS && rows.count >= rows.groups * LANES * 2; }

/* NULL `values` are all 1. */
static inline __attribute__((always_inline)) void add_integers(int64_t *restrict sums, const int64_t *values,
                                                               Grouped rows) {
    const uint32_t *ids = rows.ids;
    size_t done = 0;
    if (lanes_pay(rows)) {
        int64_t lanes[LANES][FEW_GROUPS] = {0};
        for (; done + LANES <= rows.count; done += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                lanes[lane][ids[done + lane]] += values ? values[done + lane] : 1;
        for (size_t lane = 0; lane < LANES; lane++)
            for (size_t group = 0; group < rows.groups; group++)
                sums[group] += lanes[lane][group];
    }
#pragma GCC unroll 4
    for (size_t i = done; i < rows.count; i++)
        sums[ids[i]] += values ? values[i] : 1;
}

void count_rows(int64_t *counts, Grouped rows) {
    if (rows.ids)
        add_integers(counts, NULL, rows);
    else
        counts[0] += rows.count;
}

VECTORIZED static int64_t total_of(const int64_t *values, size_t count) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    return total;
}

void sum_integers(int64_t *sums, const int64_t *values, Grouped rows) {
    if (rows.ids && values)
        add_integers(sums, values, rows);
    else if (values)
        sums[0] += total_of(values, rows.count);
}

void sum_reals(double *restrict sums, const double *values, Grouped rows) {
    const uint32_t *ids = rows.ids;
    size_t done = 0;
    if (!ids && lanes_pay(rows)) {
        double lanes[LANES] = {0};
        for (; done + LANES <= rows.count; done += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                lanes[lane] += values[done + lane];
        for (size_t lane = 0; lane < LANES; lane++)
            sums[0] += lanes[lane];
    }
    for (size_t i = done; i < rows.count; i++)
        sums[ids ? ids[i] : 0] += values[i];
}

void keep_extremes(int64_t *restrict extremes, const int64_t *values, bool least, Grouped rows) {
    const uint32_t *ids = rows.ids;
    int64_t other = 0;
    if (!ids)
        integer_bounds(values, NULL, rows.count, least ? extremes : &other, least ? &other : extremes);
    else if (least)
        for (size_t i = 0; i < rows.count; i++)
            extremes[ids[i]] = MIN(extremes[ids[i]], values[i]);
    else
        for (size_t i = 0; i < rows.count; i++)
            extremes[ids[i]] = MAX(extremes[ids[i]], values[i]);
}
