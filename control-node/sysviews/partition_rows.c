/* partition_rows.c: rows are not stored by partition, so they are counted by a query, once for a table's version. */
#include "common/types/row_id.h"
#include "control-node/dsql/dispatch.h"
#include "control-node/optimizer/optimizer.h"
#include "control-node/sysviews/view.h"

typedef struct {
    Sink sink;
    uint64_t *counts;
} Counter;

static bool take_counts(Sink *sink, Batch *batch, UNUSED Error *error) {
    for (uint32_t row = 0; row < batch->rows; row++) {
        int64_t cells[3];
        for (uint32_t i = 0; i < COUNT_OF(cells); i++)
            cells[i] = vector_value(batch_column(batch, i), row).integer;
        ((Counter *)sink)->counts[cells[0] * DISTRIBUTION_COUNT + cells[1]] = cells[2];
    }
    return true;
}

/* Searches the partitions from `first` to `last` by halves. NULL lies in the first. */
static const Expr *partition_of(Arena *arena, const Partitioning *partitioning, const Expr *key, uint32_t first,
                                uint32_t last, Error *error) {
    if (first == last)
        return expr_integer(arena, TYPE_INT, first);
    uint32_t middle = (first + last) / 2;
    const Expr *boundary = expr_constant(arena, key->type, partitioning->boundaries.items[middle]);
    const Expr *args[] = {
        expr_compare(arena, partitioning->range_right ? COMPARE_GE : COMPARE_GT, key, boundary, error),
        partition_of(arena, partitioning, key, middle + 1, last, error),
        partition_of(arena, partitioning, key, first, middle, error)};
    return args[0] && args[1] && args[2] ? expr_case(arena, args, COUNT_OF(args), error) : NULL;
}

static const Expr *distribution_of(Arena *arena, ColumnId row_id, Error *error) {
    const Expr *args[] = {expr_column(arena, row_id, type_of(TYPE_BIGINT), false),
                          expr_integer(arena, TYPE_BIGINT, row_id_make(1, 0, 0, 0))};
    args[0] = expr_call(arena, "%", args, 2, error);
    args[1] = expr_integer(arena, TYPE_BIGINT, row_id_make(0, 1, 0, 0));
    return args[0] ? expr_call(arena, "/", args, 2, error) : NULL;
}

static bool build_query(Query *query, const Table *table, Error *error) {
    Arena *arena = query->arena;
    const Partitioning *partitioning = &table->partitioning;
    Rel *scan = rel_new(query, REL_TABLE, NULL), *groups = rel_new(query, REL_AGGREGATE, scan);
    ColumnId key = query_add_column(query, NULL, table->columns.items[partitioning->position].type, true);
    ColumnId row_id = query_add_column(query, NULL, type_of(TYPE_ROW_ID), false);
    scan->table.table = table;
    LIST_PUSH(arena, scan->columns, key);
    LIST_PUSH(arena, scan->table.positions, partitioning->position);
    LIST_PUSH(arena, scan->columns, row_id);
    LIST_PUSH(arena, scan->table.positions, ROW_ID_POSITION);
    const Expr *keys[] = {
        partition_of(arena, partitioning, query_column(query, key), 0, partitioning->boundaries.count, error),
        distribution_of(arena, row_id, error)};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!keys[i])
            return false;
        LIST_PUSH(arena, groups->aggregate.keys, keys[i]);
        LIST_PUSH(arena, groups->columns, query_add_column(query, NULL, keys[i]->type, false));
    }
    LIST_PUSH(arena, groups->aggregate.calls, (Aggregate){AGGREGATE_KIND__COUNT_ROWS});
    LIST_PUSH(arena, groups->columns, query_add_column(query, NULL, type_of(TYPE_BIGINT), false));
    LIST_PUSH(arena, query->targets, (Target){TARGET_CLIENT, groups, groups->columns});
    return true;
}

const uint64_t *partition_rows(Rows *rows, const Table *table) {
    const uint64_t *known = table_partition_rows(table, NULL);
    if (known)
        return known;
    SCOPED_ARENA(arena);
    Cluster *cluster = rows->warehouse->cluster;
    Error ignored;
    Query query = {&arena};
    Counter counter = {{take_counts},
                       NEW_ARRAY(&arena, uint64_t, DISTRIBUTION_COUNT * (table->partitioning.boundaries.count + 1))};
    if (!table->parts.count)
        return table_partition_rows(table, counter.counts);
    PlanOptions options = {cluster_node_count(cluster), .memory_bytes = cluster_node_memory(cluster)};
    Dispatch dispatch = {.plan = build_query(&query, table, &ignored) ? optimize(&query, options, &ignored) : NULL,
                         .client = &counter.sink,
                         .cancelled = transaction_cancelled(rows->transaction),
                         .arena = &arena};
    return dispatch.plan && dispatch_run(cluster, &dispatch, &ignored) ? table_partition_rows(table, counter.counts)
                                                                       : NULL;
}

Value rows_in_partition(Rows *rows, const Table *table, uint32_t partition) {
    if (!table->partitioning.boundaries.count)
        return number((int64_t)table_row_count(table));
    const uint64_t *counts = table_partition_rows(table, NULL);
    counts = counts || partition ? counts : partition_rows(rows, table); /* one failure is enough */
    uint64_t total = 0;
    for (uint32_t i = 0; counts && i < DISTRIBUTION_COUNT; i++)
        total += counts[partition * DISTRIBUTION_COUNT + i];
    return number_if(counts, (int64_t)total);
}
