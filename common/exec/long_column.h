/* long_column.h: a column that is filled once and then read as one vector, however long it is. When memory is short it
 * moves to scratch files, which are mapped for reading. That suits reads that mostly move forward. */
#pragma once
#include "common/exec/spill.h"
#include "common/vector/column.h"

enum { LONG_VALUES, LONG_NULLS, LONG_TEXT, LONG_FILES };

typedef struct {
    Column held;
    bool spilled;
    Vector vector; /* if spilled */
    ScratchFile files[LONG_FILES];
    void *maps[LONG_FILES];
} LongColumn;

LongColumn long_column_new(const ExecContext *context, Type type);

/* Both empty it. Resetting keeps its memory. */
void long_column_reset(LongColumn *column);
void long_column_release(LongColumn *column);

MUST_CHECK bool long_column_append(LongColumn *column, const Vector *vector, Error *error);

/* Call it once, after the last rows. NULL on an error. */
const Vector *long_column_finish(LongColumn *column, Error *error);
