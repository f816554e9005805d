/* row_id.h: names a stored row for the length of one statement.
 * From the top: the part's index in the scan's list, the distribution, the row group, the row.
 * Shuffling on a row id sends it to the distribution that holds the row. */
#pragma once
#include "common/base/base.h"

static inline int64_t row_id_make(uint32_t part_index, uint32_t distribution, uint32_t group, uint32_t row) {
    return (int64_t)part_index << 44 | (int64_t)distribution << 38 | (int64_t)group << 16 | row;
}
static inline uint32_t row_id_part_index(int64_t id) { return (uint32_t)(id >> 44); }
static inline uint32_t row_id_distribution(int64_t id) { return (id >> 38) & 63; }
static inline uint32_t row_id_group(int64_t id) { return (id >> 16) & 0x3FFFFF; }
static inline uint32_t row_id_row(int64_t id) { return id & 0xFFFF; }
