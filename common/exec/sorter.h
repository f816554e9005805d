/* sorter.h: takes any number of rows and gives them back in order, from sorted runs on disk if memory is short. */
#pragma once
#include "common/exec/order.h"
#include "common/exec/row_store.h"
#include "common/exec/spill.h"
#include "common/vector/buffer.h"

#define ALL_ROWS UINT64_MAX

/* It must not move once it has rows. */
typedef struct {
    const ExecContext *context;
    const Type *types;
    Order order;
    uint64_t wanted; /* rows after these first ones may be left out */
    RowStore rows, spare;
    bool has_threshold; /* row `wanted - 1` is the last of those that could still be wanted */
    const uint32_t *sorted;
    ScratchFile file;
    BUFFER(Spill) runs;
    uint32_t run_count;
    Arena work, scratch;
} Sorter;

Sorter sorter_new(const ExecContext *context, Arena *arena, const Type *types, uint32_t column_count, Order order,
                  uint64_t wanted);

/* Both empty it. Resetting keeps its memory. */
void sorter_reset(Sorter *sorter);
void sorter_release(Sorter *sorter);

MUST_CHECK bool sorter_add(Sorter *sorter, Batch *batch, Error *error);

/* Call it after the last row. `sorter_read` may then be called any number of times. */
MUST_CHECK bool sorter_finish(Sorter *sorter, Error *error);
MUST_CHECK bool sorter_read(Sorter *sorter, Sink *sink, Error *error);
