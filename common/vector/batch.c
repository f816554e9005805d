/* batch.c: plain batches, and views of some of a batch's rows. */
#include "common/vector/batch.h"

#include <string.h>

#include "common/vector/gather.h"

typedef struct {
    Batch batch;
    Batch *source;
    RowMap rows;
} Selection;

const uint32_t *row_map_apply(RowMap *map, Arena *arena, const uint32_t *rows, uint32_t count) {
    if (!rows || !map->list)
        return rows ? rows : map->list;
    /* By content and not by address, because callers refill their lists. Comparing is far cheaper than gathering. */
    if (map->asked && map->asked_count == count && memcmp(map->asked, rows, count * sizeof *rows) == 0)
        return map->answer;
    uint32_t *answer = RAW_ARRAY(arena, uint32_t, count);
    gather(answer, map->list, sizeof *answer, rows, count);
    map->asked = arena_copy(arena, rows, count * sizeof *rows);
    map->asked_count = count;
    return map->answer = answer;
}

Batch *batch_new(Arena *arena, const Vector **columns, uint32_t column_count, uint32_t rows) {
    Batch *batch = arena_alloc(arena, sizeof *batch);
    *batch = (Batch){.rows = rows, .column_count = column_count, .columns = columns, .arena = arena};
    return batch;
}

const Vector *batch_gather(Batch *batch, uint32_t column, const uint32_t *rows, uint32_t count) {
    if (!rows)
        return vector_slice(batch->arena, batch_column(batch, column), 0, count);
    if (batch->columns[column])
        return vector_gather(batch->arena, batch->columns[column], rows, count);
    return batch->fetch(batch, column, rows, count);
}

static const Vector *fetch_selected(Batch *batch, uint32_t column, const uint32_t *rows, uint32_t count) {
    Selection *view = (Selection *)batch;
    return batch_gather(view->source, column, row_map_apply(&view->rows, batch->arena, rows, count), count);
}

Batch *batch_select(Batch *batch, const uint32_t *rows, uint32_t count) {
    Selection *view = arena_alloc(batch->arena, sizeof *view);
    const Vector **columns = NEW_ARRAY(batch->arena, const Vector *, batch->column_count);
    *view = (Selection){{count, batch->column_count, columns, batch->arena, fetch_selected}, batch, {rows}};
    return &view->batch;
}
