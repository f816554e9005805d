/* row_store.c: see row_store.h. */
#include "common/exec/row_store.h"

typedef struct {
    Batch batch;
    const RowStore *store;
    uint32_t first;
    RowMap rows;
} StoreBatch;

RowStore row_store_new(Arena *arena, const Type *types, uint32_t column_count) {
    RowStore store = {0, column_count, RAW_ARRAY(arena, Column, column_count),
                      NEW_ARRAY(arena, const Vector *, column_count)};
    for (uint32_t i = 0; i < column_count; i++)
        column_init(&store.columns[i], types[i], arena->budget);
    return store;
}

void row_store_reset(RowStore *store) {
    for (uint32_t i = 0; i < store->column_count; i++)
        column_reset(&store->columns[i]);
    store->rows = 0;
}

void row_store_release(RowStore *store) {
    for (uint32_t i = 0; i < store->column_count; i++)
        column_free(&store->columns[i]);
    store->rows = 0;
}

void row_store_append(RowStore *store, Batch *batch, const uint32_t *rows, uint32_t count) {
    for (uint32_t i = 0; count && i < store->column_count; i++) {
        if (rows && !batch->columns[i])
            column_append(&store->columns[i], batch_gather(batch, i, rows, count), NULL, count);
        else
            column_append(&store->columns[i], batch_column(batch, i), rows, count);
    }
    store->rows += count;
}

void row_store_append_vectors(RowStore *store, const Vector *const *vectors, const uint32_t *rows, uint32_t count) {
    for (uint32_t i = 0; count && i < store->column_count; i++)
        column_append(&store->columns[i], vectors[i], rows, count);
    store->rows += count;
}

const Vector **row_store_seal(RowStore *store) {
    for (uint32_t i = 0; i < store->column_count; i++)
        store->vectors[i] = column_vector(&store->columns[i]);
    return store->vectors;
}

size_t row_store_bytes(const RowStore *store) {
    size_t bytes = 0;
    for (uint32_t i = 0; i < store->column_count; i++)
        bytes += column_bytes(&store->columns[i]);
    return bytes;
}

static const Vector *fetch(Batch *batch, uint32_t column, const uint32_t *rows, uint32_t count) {
    StoreBatch *self = (StoreBatch *)batch;
    const Vector *vector = self->store->vectors[column];
    if (!self->rows.list)
        vector = vector_slice(batch->arena, vector, self->first, batch->rows);
    rows = row_map_apply(&self->rows, batch->arena, rows, count);
    return rows ? vector_gather(batch->arena, vector, rows, count) : vector;
}

Batch *row_store_batch(const RowStore *store, const uint32_t *rows, uint32_t first, uint32_t count, Arena *arena) {
    StoreBatch *self = arena_alloc(arena, sizeof *self);
    const Vector **columns = NEW_ARRAY(arena, const Vector *, store->column_count);
    *self = (StoreBatch){{count, store->column_count, columns, arena, fetch}, store, first, {rows}};
    return &self->batch;
}

bool row_store_push(RowStore *store, const uint32_t *rows, uint32_t count, Sink *sink, Arena *scratch, Error *error) {
    row_store_seal(store);
    for (uint32_t done = 0; done < count && !sink->satisfied; done += BATCH_ROWS) {
        arena_reset(scratch);
        Batch *batch = row_store_batch(store, rows ? rows + done : NULL, done, MIN(count - done, BATCH_ROWS), scratch);
        if (!sink->push(sink, batch, error))
            return false;
    }
    return true;
}

static bool append_batch(Sink *sink, Batch *batch, Error *error UNUSED) {
    row_store_append(((StoreSink *)sink)->store, batch, NULL, batch->rows);
    return true;
}

StoreSink store_sink(RowStore *store) { return (StoreSink){{append_batch}, store}; }
