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

/* Turns four rows of four columns into a vector for each row, so that one addition serves all four sums. */
VECTORIZED static void add_four(const SumQueue *queue, Grouped rows) {
    typedef int64_t Four __attribute__((vector_size(32), aligned(8)));
    static const int64_t ONES[4] = {1, 1, 1, 1};
    _Alignas(32) Four lanes[4][FEW_GROUPS] = {0};
    const int64_t *columns[SUMS_AT_ONCE];
    size_t moves[SUMS_AT_ONCE], done = 0;
    for (size_t i = 0; i < SUMS_AT_ONCE; i++) {
        moves[i] = i < queue->count && queue->values[i] ? SIZE_MAX : 0;
        columns[i] = moves[i] ? queue->values[i] : ONES;
    }
    for (const uint32_t *ids = rows.ids; done + 4 <= rows.count; done += 4) {
        Four a = *(const Four *)(columns[0] + (done & moves[0])), b = *(const Four *)(columns[1] + (done & moves[1]));
        Four c = *(const Four *)(columns[2] + (done & moves[2])), d = *(const Four *)(columns[3] + (done & moves[3]));
        Four even_ab = __builtin_shufflevector(a, b, 0, 4, 2, 6), odd_ab = __builtin_shufflevector(a, b, 1, 5, 3, 7);
        Four even_cd = __builtin_shufflevector(c, d, 0, 4, 2, 6), odd_cd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
        lanes[0][ids[done]] += __builtin_shufflevector(even_ab, even_cd, 0, 1, 4, 5);
        lanes[1][ids[done + 1]] += __builtin_shufflevector(odd_ab, odd_cd, 0, 1, 4, 5);
        lanes[2][ids[done + 2]] += __builtin_shufflevector(even_ab, even_cd, 2, 3, 6, 7);
        lanes[3][ids[done + 3]] += __builtin_shufflevector(odd_ab, odd_cd, 2, 3, 6, 7);
    }
    for (size_t i = 0; i < queue->count; i++) {
        for (size_t group = 0; group < rows.groups; group++)
            queue->sums[i][group] += lanes[0][group][i] + lanes[1][group][i] + lanes[2][group][i] + lanes[3][group][i];
        for (size_t row = done; row < rows.count; row++)
            queue->sums[i][rows.ids[row]] += columns[i][row & moves[i]];
    }
}

static void add_one(int64_t *sums, const int64_t *values, Grouped rows) {
    if (values)
        add_integers(sums, values, rows);
    else
        add_integers(sums, NULL, rows);
}

void sums_flush(Grouped rows) {
    if (rows.queue->count > 1)
        add_four(rows.queue, rows);
    else if (rows.queue->count)
        add_one(rows.queue->sums[0], rows.queue->values[0], rows);
    rows.queue->count = 0;
}

static void add_by_group(int64_t *sums, const int64_t *values, Grouped rows) {
    SumQueue *queue = rows.queue;
    if (!queue || !lanes_pay(rows)) {
        add_one(sums, values, rows);
        return;
    }
    queue->sums[queue->count] = sums;
    queue->values[queue->count++] = values;
    if (queue->count == SUMS_AT_ONCE)
        sums_flush(rows);
}

void count_rows(int64_t *counts, Grouped rows) {
    if (rows.ids)
        add_by_group(counts, NULL, rows);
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
    if (rows.ids)
        add_by_group(sums, values, rows);
    else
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
