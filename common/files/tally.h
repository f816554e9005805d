/* tally.h: the bad and good rows of each read of files in a plan. A node stops when its own bad rows are too many, and
 * the control node judges the sums of all nodes at the end. */
#pragma once
#include <stdatomic.h>

#include "common/base/arena.h"
#include "common/base/error.h"
#include "proto/plan.pb-c.h"

typedef struct {
    _Atomic uint64_t bad_rows, good_rows;
} FileTally;

uint64_t *tallies_pack(Arena *arena, const Plan *plan, const FileTally *tallies, size_t *count);
void tallies_add(const Plan *plan, FileTally *tallies, const uint64_t *packed, size_t count);

/* Fails if a read had more bad rows than it allows. `*bad_rows`, unless it is NULL, gets their sum. */
MUST_CHECK bool tallies_check(const Plan *plan, const FileTally *tallies, uint64_t *bad_rows, Error *error);
