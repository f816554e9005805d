/* batch.h: some rows on their way through a pipeline.
 * Columns are fetched when first asked for. A filter or join passes on a view that lists the surviving rows, so a
 * column is decoded or gathered once, for those rows only, and every kernel sees dense vectors. */
#pragma once
#include "common/base/error.h"
#include "common/vector/vector.h"

enum { BATCH_ROWS = 2048 }; /* the most that a batch between operators holds */

typedef struct Batch Batch;
struct Batch {
    uint32_t rows, column_count;
    const Vector **columns; /* NULL until fetched */
    Arena *arena;           /* scratch that lasts as long as the batch; whoever made the batch rewinds it */
    /* Makes the listed rows of a column, or all of them if `rows` is NULL. It cannot fail.
     * Whoever supplies it embeds the Batch at the start of a struct of its own. */
    const Vector *(*fetch)(Batch *batch, uint32_t column, const uint32_t *rows, uint32_t count);
};

Batch *batch_new(Arena *arena, const Vector **columns, uint32_t column_count, uint32_t rows);

/* A view of the listed rows. `rows` must last as long as the view. */
Batch *batch_select(Batch *batch, const uint32_t *rows, uint32_t count);

static inline const Vector *batch_column(Batch *batch, uint32_t column) {
    if (!batch->columns[column])
        batch->columns[column] = batch->fetch(batch, column, NULL, batch->rows);
    return batch->columns[column];
}

/* The listed rows of one column, without fetching the others. */
const Vector *batch_gather(Batch *batch, uint32_t column, const uint32_t *rows, uint32_t count);

/* For a `fetch` whose row i is row `list[i]` of something else: translates the rows that it is asked for.
 * The columns of a batch are mostly asked for with one list, so the last translation is kept. */
typedef struct {
    const uint32_t *list; /* NULL: row i is row i */
    const uint32_t *asked, *answer;
    uint32_t asked_count;
} RowMap;

const uint32_t *row_map_apply(RowMap *map, Arena *arena, const uint32_t *rows, uint32_t count);

/* Where batches go. A batch, and the text it points to, is valid only during `push`. */
typedef struct Sink Sink;
struct Sink {
    bool (*push)(Sink *sink, Batch *batch, Error *error);
    bool satisfied; /* set by the sink when it wants no more rows, so that its producer stops early */
};
