/* sums.h: the loops that fold a batch of plain values into an array with an element per group. None checks overflow. */
#pragma once
#include "common/exec/accumulator.h"

/* With so few groups, neighbouring rows mostly share one, and would wait for each other's store. */
enum { FEW_GROUPS = 32 };

enum { SUMS_AT_ONCE = 4 };

/* Sums over the same rows, which are quicker done together. NULL values are all 1. */
struct SumQueue {
    uint32_t count;
    int64_t *sums[SUMS_AT_ONCE];
    const int64_t *values[SUMS_AT_ONCE];
};

void sums_flush(Grouped rows);

void count_rows(int64_t *counts, Grouped rows);
void sum_integers(int64_t *sums, const int64_t *values, Grouped rows);
void sum_reals(double *sums, const double *values, Grouped rows);
void keep_extremes(int64_t *extremes, const int64_t *values, bool least, Grouped rows);
