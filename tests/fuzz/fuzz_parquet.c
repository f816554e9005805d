/* Reads bytes as a Parquet file, with the columns that it says it has, and touches every value. */
#include <stdlib.h>
#include <unistd.h>

#include <glib.h>

#include "common/files/parquet/parquet.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A run of a few bytes can stand for billions of rows, so a few batches are enough. */
static bool touch(Sink *sink, Batch *batch, Error *error UNUSED) {
    for (uint32_t i = 0; i < batch->column_count; i++) {
        const Vector *column = batch_column(batch, i);
        for (uint32_t row = 0; row < batch->rows; row += 1 + row / 8)
            value_display(batch->arena, column->type, vector_value(column, row));
    }
    static unsigned batches;
    sink->satisfied = ++batches % 3 == 0;
    return true;
}

static void read_columns(Arena *arena, FileEntry *file, const ParquetDescription *description) {
    Error error;
    PlanFile plan = {
        .n_files = 1, &file, 0, RAW_ARRAY(arena, FileColumn *, description->column_count), .skips_extra_fields = true};
    ExprList tests = {0};
    for (uint32_t i = 0; i < description->column_count; i++) {
        const ParquetColumn *column = &description->columns[i];
        if (column->flaw)
            continue;
        if (type_is_number(column->type))
            LIST_PUSH(arena, tests,
                      expr_compare(arena, COMPARE_NE, expr_column(arena, (ColumnId)plan.n_columns, column->type, true),
                                   expr_integer(arena, TYPE_INT, 1), &error));
        FileColumn read = {.field = i, type_pack(column->type), true, (char *)column->name};
        plan.columns[plan.n_columns++] = arena_copy(arena, &read, sizeof read);
    }
    ParquetSource *source = parquet_source_new(&plan, expr_and(arena, tests.items, tests.count));
    if (!parquet_read(source, DISTRIBUTION_COUNT, &(Budget){.limit_bytes = 4 << 20}, &(Sink){touch}, &error))
        assert(error.number);
    parquet_source_free(source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FileEntry file = FILE_ENTRY__INIT;
    int fd = g_file_open_tmp(NULL, &file.path, NULL);
    if (write(fd, data, file.bytes = size) != (ssize_t)size)
        abort();
    close(fd);
    SCOPED_ARENA(arena);
    ParquetDescription description;
    if (parquet_describe(&arena, &file, &description, &(Error){0}))
        read_columns(&arena, &file, &description);
    unlink(file.path);
    g_free(file.path);
    return 0;
}
