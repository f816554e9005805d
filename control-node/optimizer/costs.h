/* costs.h: the cost model, in about nanoseconds of one core's work. */
#pragma once
#include <math.h>

#include "common/base/base.h"
#include "proto/plan.pb-c.h"

static const double SCAN_ROW = 0.3, SCAN_BYTE = 0.15, COMPUTE_VALUE = 1, MAKE_ROW = 2;

/* Each step is a round of messages. A broadcast's is a little dearer, so that a tie goes to the shuffle. */
static const double STEP = 120000, BROADCAST_STEP = 121000;

static inline double move_cost(Destination destination, double rows, double row_bytes, uint32_t nodes) {
    switch (destination) {
    case DESTINATION__BROADCAST:
        return BROADCAST_STEP + rows * (3 + 0.3 * row_bytes * nodes);
    case DESTINATION__SHUFFLE:
        return STEP + rows * (8 + 0.6 * row_bytes);
    case DESTINATION__TRIM:
        return STEP / 2 + rows * (2.0 * nodes + 4 + 0.3 * row_bytes);
    default:
        return STEP + rows * (4 + 0.4 * row_bytes);
    }
}

/* What a look-up costs on top when a table of this many entries no longer fits the processor's cache. */
static inline double cache_miss_cost(double entries) { return fmin(entries / 25000, 16); }

/* A whole build side that does not fit in memory is spilled, and read back for each distribution that probes it. */
static inline double rebuild_cost(double rows, double row_bytes, int64_t memory_bytes) {
    double bytes = rows * (row_bytes + 24);
    return memory_bytes && bytes > (double)memory_bytes / 4 ? bytes * DISTRIBUTION_COUNT : 0;
}

static inline double sort_cost(double rows) { return rows * 2 * log2(rows + 2); }
