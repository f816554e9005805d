/* budget.h: counts the bytes that work holds against a limit. Any thread may call these.
 * Charging never fails. Whoever grows with its input asks `budget_exceeded` between batches, and spills or stops. */
#pragma once
#include <stdatomic.h>

#include "common/base/base.h"

typedef struct Budget {
    struct Budget *parent; /* a query's budget is charged to its node's too */
    int64_t limit_bytes;
    _Atomic int64_t used_bytes;
} Budget;

/* Negative `bytes` gives them back. A NULL budget counts nothing. */
static inline void budget_charge(Budget *budget, int64_t bytes) {
    for (; budget; budget = budget->parent)
        atomic_fetch_add_explicit(&budget->used_bytes, bytes, memory_order_relaxed);
}

static inline bool budget_exceeded(const Budget *budget) {
    for (; budget; budget = budget->parent)
        if (atomic_load_explicit(&budget->used_bytes, memory_order_relaxed) > budget->limit_bytes)
            return true;
    return false;
}
