/* sums.h: the loops that fold a batch of plain values into an array with an element per group. None checks overflow. */
#pragma once
#include "common/exec/accumulator.h"

/* With so few groups, neighbouring rows mostly share one, and would wait for each other's store. */
enum { FEW_GROUPS = 32 };

void count_rows(int64_t *counts, Grouped rows);
void sum_integers(int64_t *sums, const int64_t *values, Grouped rows);
void sum_reals(double *sums, const double *values, Grouped rows);
void keep_extremes(int64_t *extremes, const int64_t *values, bool least, Grouped rows);
