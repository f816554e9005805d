/* statistics.h: what the optimizer knows of a table. Made as each part is written, and merged per table. */
#pragma once
#include "common/vector/vector.h"

typedef struct {
    double distinct; /* values other than NULL */
    double null_fraction;
    double average_bytes;
    bool bounded; /* REP_INT only */
    int64_t min, max;
    const Vector *sample; /* the same rows in every column */
} ColumnStatistics;

typedef struct TableStatistics {
    double rows;          /* less the deleted ones */
    uint32_t sample_rows; /* drawn evenly, and at most BATCH_ROWS */
    ColumnStatistics *columns;
} TableStatistics;
