/* row_store.h: rows held in memory, column by column. */
#pragma once
#include "common/vector/batch.h"
#include "common/vector/column.h"

typedef struct {
    uint32_t rows, column_count;
    Column *columns;
    const Vector **vectors; /* from row_store_seal, until the store next changes */
} RowStore;

/* Its arrays are in `arena`, and its rows are charged to the arena's budget. */
RowStore row_store_new(Arena *arena, const Type *types, uint32_t column_count);

/* Both empty it. Resetting keeps its memory for the next rows. */
void row_store_reset(RowStore *store);
void row_store_release(RowStore *store);

/* Each adds the listed rows, or the first `count` if `rows` is NULL. */
void row_store_append(RowStore *store, Batch *batch, const uint32_t *rows, uint32_t count);
void row_store_append_vectors(RowStore *store, const Vector *const *vectors, const uint32_t *rows, uint32_t count);

/* Brings `vectors` up to date, and returns it. Threads may then read the store together. */
const Vector **row_store_seal(RowStore *store);

size_t row_store_bytes(const RowStore *store);

/* A lazy batch of a sealed store: the listed rows, or `count` from `first` if `rows` is NULL. */
Batch *row_store_batch(const RowStore *store, const uint32_t *rows, uint32_t first, uint32_t count, Arena *arena);

/* Pushes the first `count` of `rows`, or of the store if that is NULL, until the sink is satisfied. Resets `scratch`.
 */
MUST_CHECK bool row_store_push(RowStore *store, const uint32_t *rows, uint32_t count, Sink *sink, Arena *scratch,
                               Error *error);

/* A sink that appends to a store. */
typedef struct {
    Sink sink;
    RowStore *store;
} StoreSink;

StoreSink store_sink(RowStore *store);
