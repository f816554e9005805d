/* plan_bench.h: builds small plans over random rows, runs them on the executor, and compares rows. */
#pragma once
#include <glib.h>

#include "common/exec/exec.h"
#include "common/types/calendar.h"
#include "common/types/collation.h"
#include "common/types/hash.h"
#include "tests/unit/test.h"

enum { MOST_COLUMNS = 24, TINY_MEMORY = 48 << 10 };

typedef struct {
    Type types[MOST_COLUMNS];
    uint32_t width;
    LIST(Value *) rows;
} Rows;

typedef struct {
    Inputs inputs;
    Arena arena;
    GRand *random;
    LIST(PlanOperator *) operators;
    LIST(const Rows *) tables;
    ExprList exprs;
    bool whole; /* the operators that are added next */
    Budget budget;
    Error error;
} Bench;

typedef struct {
    Sink sink;
    Bench *bench;
    Rows rows;
} RowsSink;

static inline uint32_t below(Bench *bench, uint32_t limit) { return g_rand_int(bench->random) % limit; }
#define PICK(bench, ...) ((const uint32_t[]){__VA_ARGS__})[below(bench, COUNT_OF(((const uint32_t[]){__VA_ARGS__})))]

static inline Value *add_row(Bench *bench, Rows *rows) {
    Value *row = NEW_ARRAY(&bench->arena, Value, rows->width);
    LIST_PUSH(&bench->arena, rows->rows, row);
    return row;
}

static inline Type random_type(Bench *bench) {
    const Type types[] = {type_of(TYPE_INT),
                          type_of(TYPE_BIGINT),
                          type_of(TYPE_BIGINT),
                          type_decimal(38, 2),
                          type_of(TYPE_FLOAT),
                          type_of(TYPE_DATETIMEOFFSET),
                          type_text(TYPE_VARCHAR, LENGTH_MAX, COLLATION_CI_AS),
                          type_text(TYPE_VARCHAR, LENGTH_MAX, COLLATION_CI_AS),
                          type_text(TYPE_VARCHAR, LENGTH_MAX, COLLATION_CS_AS)};
    return types[below(bench, COUNT_OF(types))];
}

/* Texts differ in case and padding, may share a long start, and end in signs that hash alike. */
static inline Text numbered_text(Bench *bench, int64_t number, uint32_t spread) {
    return text_of(arena_printf(&bench->arena, "%s%s%ld%s%s", spread > 1 ? "a start that is longer than a prefix " : "",
                                below(bench, 4) ? "key" : "KEY", number / 2, number % 2 ? "[" : "{",
                                below(bench, 8) ? "" : " "));
}

/* Equal numbers give equal values. `spread` is from 0 to 3, and sets how far apart they lie. */
static inline Value numbered_value(Bench *bench, Type type, int64_t number, uint32_t spread) {
    const int64_t steps[] = {1, 37, 1000003, type.id == TYPE_INT ? 3 : (int64_t)1 << 47};
    int64_t scaled = (number - 3) * steps[type.id == TYPE_INT && spread == 2 ? 1 : spread];
    if (type.id == TYPE_DATETIMEOFFSET)
        return (Value){.wide = (Int128)(TICKS_PER_DAY * 700000 + number) << 16 | (1024 + below(bench, 3))};
    if (type_rep(type) == REP_WIDE)
        return (Value){.wide = (Int128)scaled * (spread == 3 && number % 50 == 49 ? (int64_t)1 << 30 : 1)};
    if (type_rep(type) == REP_REAL)
        return (Value){.real = number == 3 && below(bench, 2) ? -0.0 : (double)(number - 3) / 4};
    return type_rep(type) == REP_TEXT ? (Value){.text = numbered_text(bench, number, spread)}
                                      : (Value){.integer = scaled};
}

/* Each column has its own count of distinct values and share of NULLs, and may be unique, rising or in runs. */
static inline Rows *random_rows(Bench *bench, const Type *types, uint32_t width, uint32_t count, uint32_t spread) {
    Rows *rows = NEW(&bench->arena, Rows);
    rows->width = width;
    for (uint32_t row = 0; row < count; row++)
        add_row(bench, rows);
    for (uint32_t column = 0; column < width; column++) {
        uint32_t distinct = PICK(bench, 1, 3, 40, 700, 20000), run = PICK(bench, 0, 0, 0, 1, 4);
        uint32_t nulls = PICK(bench, 0, 0, 0, 0, 0, 1, 10, 10, 100), first_null = PICK(bench, 0, 0, count / 2);
        rows->types[column] = types[column];
        for (uint32_t row = 0; row < count; row++)
            rows->rows.items[row][column] =
                row >= first_null && below(bench, 100) < nulls
                    ? NULL_VALUE
                    : numbered_value(bench, types[column], run ? row / run : below(bench, distinct), spread);
    }
    return rows;
}

static inline bool push_table_rows(const Rows *table, Value **rows, uint32_t count, GroupSink *sink, Error *error) {
    SCOPED_ARENA(arena);
    const Vector *columns[MOST_COLUMNS];
    Value *values = RAW_ARRAY(&arena, Value, count);
    for (uint32_t column = 0; column < table->width; column++) {
        for (uint32_t row = 0; row < count; row++)
            values[row] = rows[row][column];
        columns[column] = vector_from_values(&arena, table->types[column], values, count);
    }
    GroupBuilder *builder = group_builder_new(table->types, table->width, NULL);
    group_builder_append(builder, batch_new(&arena, columns, table->width, count), NULL, count);
    Text packed = group_builder_finish(builder, count % 5 ? EFFORT_COMPACT : EFFORT_QUICK, &arena);
    group_builder_free(builder);
    RowGroup group;
    return row_group_open(packed, &arena, &group, error) && sink->push(sink, &group, error);
}

/* Tables lie in three distributions, by the hash of their first column. */
static inline bool read_table(Inputs *inputs, const PlanOperator *leaf, uint32_t distribution, GroupSink *sink,
                              Error *error) {
    Bench *bench = (Bench *)inputs;
    const Rows *table = bench->tables.items[leaf->scan->step];
    SCOPED_ARENA(arena);
    LIST(Value *) rows = {0};
    FOR_EACH (row, table->rows)
        if (distribution == WHOLE_INPUT || value_distribution(table->types, *row, 1) % 3 == distribution)
            LIST_PUSH(&arena, rows, *row);
    for (uint32_t done = 0, count; done < rows.count && !sink->satisfied; done += count) {
        count = PICK(bench, 1, 77, 501, 2999);
        count = MIN(count, rows.count - done);
        if (!push_table_rows(table, rows.items + done, count, sink, error))
            return false;
    }
    return true;
}

/* One seed in three has so little memory that everything spills. */
static inline Bench *bench_new(uint32_t seed) {
    Bench *bench = g_new0(Bench, 1);
    bench->inputs.read = read_table;
    bench->random = g_rand_new_with_seed(seed);
    bench->budget.limit_bytes = seed % 3 ? INT64_MAX : TINY_MEMORY;
    LIST_PUSH(&bench->arena, bench->exprs, NULL);
    return bench;
}

static inline void bench_free(Bench *bench) {
    g_rand_free(bench->random);
    arena_free(&bench->arena);
    g_free(bench);
}

/* SEEDS in the environment multiplies the number of cases. */
static inline void for_seeds(uint32_t count, void (*check)(Bench *bench, uint32_t seed)) {
    count *= getenv("SEEDS") ? (uint32_t)strtoul(getenv("SEEDS"), NULL, 10) : 1;
    for (uint32_t seed = 0; seed < count; seed++) {
        Bench *bench = bench_new(seed);
        check(bench, seed);
        bench_free(bench);
    }
}

static inline uint32_t add_expr(Bench *bench, const Expr *expr) {
    assert_non_null(expr);
    LIST_PUSH(&bench->arena, bench->exprs, expr);
    return bench->exprs.count - 1;
}

static inline uint32_t index_of(const Bench *bench, const PlanOperator *op) {
    uint32_t index = 0;
    while (bench->operators.items[index] != op)
        index++;
    return index;
}

static inline PlanOperator *add_operator(Bench *bench, OperatorKind kind, const Rows *shape, const PlanOperator *first,
                                         const PlanOperator *second) {
    PlanOperator *op = NEW(&bench->arena, PlanOperator);
    *op = (PlanOperator){.kind = kind, .whole = bench->whole, .inputs = NEW_ARRAY(&bench->arena, uint32_t, 2)};
    if (first)
        op->inputs[op->n_inputs++] = index_of(bench, first);
    if (second)
        op->inputs[op->n_inputs++] = index_of(bench, second);
    op->types = NEW_ARRAY(&bench->arena, uint64_t, op->n_types = shape->width);
    for (uint32_t i = 0; i < shape->width; i++)
        op->types[i] = type_pack(shape->types[i]);
    LIST_PUSH(&bench->arena, bench->operators, op);
    return op;
}

static inline PlanOperator *add_scan(Bench *bench, const Rows *table) {
    PlanOperator *op = add_operator(bench, OPERATOR_KIND__TEMP, table, NULL, NULL);
    op->scan = NEW(&bench->arena, PlanScan);
    op->scan->step = bench->tables.count;
    op->scan->columns = NEW_ARRAY(&bench->arena, ScanColumn *, op->scan->n_columns = table->width);
    for (uint32_t i = 0; i < table->width; i++)
        op->scan->columns[i] =
            arena_copy(&bench->arena, &(ScanColumn){.id = i, .type = op->types[i]}, sizeof(ScanColumn));
    LIST_PUSH(&bench->arena, bench->tables, table);
    return op;
}

static inline uint32_t *first_columns(Bench *bench, uint32_t count) {
    uint32_t *columns = NEW_ARRAY(&bench->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        columns[i] = i;
    return columns;
}

static inline bool collect_rows(Sink *sink, Batch *batch, Error *error UNUSED) {
    RowsSink *self = (RowsSink *)sink;
    assert_in_range(batch->rows, 1, BATCH_ROWS);
    for (uint32_t i = 0; i < batch->rows; i++) {
        Value *row = add_row(self->bench, &self->rows);
        for (uint32_t column = 0; column < self->rows.width; column++) {
            const Vector *vector = batch_column(batch, column);
            row[column] = value_copy(&self->bench->arena, vector->type, vector_value(vector, i));
            if (vector->bounded && !row[column].is_null)
                assert_true(row[column].integer >= vector->min && row[column].integer <= vector->max);
        }
    }
    return true;
}

/* Runs it on two workers, and checks that all memory is given back. NULL on an error. */
static inline Rows *try_plan(Bench *bench, const PlanOperator *root) {
    Plan plan = {.n_expressions = bench->exprs.count - 1,
                 .n_operators = bench->operators.count,
                 .operators = bench->operators.items};
    ExecContext context = {&plan, bench->exprs.items, &bench->inputs, NULL, &bench->budget, g_get_tmp_dir()};
    PlanStep step = {.root = index_of(bench, root)};
    RowsSink output = {{collect_rows}, bench, {.width = root->n_types}};
    for (uint32_t i = 0; i < root->n_types; i++)
        output.rows.types[i] = type_unpack(root->types[i]);
    Fragment *fragment = fragment_new(&context, &step, &bench->error);
    if (!fragment)
        return NULL;
    Worker *workers[] = {worker_new(fragment, &output.sink), worker_new(fragment, &output.sink)};
    bool ok = true;
    for (uint32_t i = 0; ok && i < (root->whole ? 1 : 4); i++)
        ok = worker_run(workers[i == 1], root->whole ? WHOLE_INPUT : i, &bench->error);
    for (size_t i = 0; i < 2; i++) {
        ok = ok && worker_finish(workers[i], &bench->error);
        worker_free(workers[i]);
    }
    fragment_free(fragment);
    assert_int_equal(bench->budget.used_bytes, 0);
    return ok ? arena_copy(&bench->arena, &output.rows, sizeof output.rows) : NULL;
}

static inline Rows *run_plan(Bench *bench, const PlanOperator *root) {
    Rows *rows = try_plan(bench, root);
    if (!rows)
        fail_msg("%s", bench->error.message);
    return rows;
}

typedef struct {
    const Type *types;
    SortKey **keys;
    size_t key_count;
} RowOrder;

static inline int compare_rows(const void *a, const void *b, void *context) {
    const RowOrder *order = context;
    for (size_t i = 0; i < order->key_count; i++) {
        uint32_t column = order->keys ? order->keys[i]->column : i;
        int result = value_compare(order->types[column], (*(Value *const *)a)[column], (*(Value *const *)b)[column]);
        if (result)
            return (result < 0) == !(order->keys && order->keys[i]->descending) ? -1 : 1;
    }
    return 0;
}

/* NULL `keys` are the first columns. */
static inline RowOrder sort_rows(Rows *rows, SortKey **keys, size_t key_count) {
    RowOrder order = {rows->types, keys, key_count};
    g_qsort_with_data(rows->rows.items, (int)rows->rows.count, sizeof(Value *), compare_rows, &order);
    return order;
}

static inline void assert_same_rows(Bench *bench, Rows *got, Rows *expected, uint32_t seed) {
    if (got->rows.count != expected->rows.count)
        fail_msg("seed %u: %u rows, not %u", seed, got->rows.count, expected->rows.count);
    sort_rows(got, NULL, got->width);
    sort_rows(expected, NULL, got->width);
    for (uint32_t row = 0; row < got->rows.count; row++)
        for (uint32_t i = 0; i < got->width; i++) {
            Value a = got->rows.items[row][i], b = expected->rows.items[row][i];
            if (value_compare(got->types[i], a, b))
                fail_msg("seed %u, row %u, column %u: %s, not %s", seed, row, i,
                         value_display(&bench->arena, got->types[i], a),
                         value_display(&bench->arena, got->types[i], b));
        }
}

static inline Type aggregate_type(AggregateKind kind, Type argument) {
    if (kind == AGGREGATE_KIND__COUNT_ROWS || kind == AGGREGATE_KIND__COUNT)
        return type_of(TYPE_BIGINT);
    return kind == AGGREGATE_KIND__SUM && type_is_integer(argument) ? type_decimal(38, 0) : argument;
}

static inline AggregateKind random_aggregate(Bench *bench, Type argument) {
    AggregateKind kind = PICK(bench, AGGREGATE_KIND__COUNT_ROWS, AGGREGATE_KIND__COUNT, AGGREGATE_KIND__SUM,
                              AGGREGATE_KIND__SUM, AGGREGATE_KIND__MIN, AGGREGATE_KIND__MAX, AGGREGATE_KIND__XOR);
    bool fits = kind == AGGREGATE_KIND__SUM ? type_is_number(argument)
                                            : kind != AGGREGATE_KIND__XOR || type_is_integer(argument);
    return fits ? kind : AGGREGATE_KIND__MAX;
}

static inline Value naive_aggregate(AggregateKind kind, Type type, Value **rows, uint32_t count, uint32_t column) {
    Value result = NULL_VALUE;
    int64_t values = 0;
    for (uint32_t i = 0; i < count; i++) {
        Value value = rows[i][column];
        if (value.is_null)
            continue;
        if (kind == AGGREGATE_KIND__SUM && type_is_integer(type))
            value.wide = value.integer;
        if (!values++)
            result = value;
        else if (kind == AGGREGATE_KIND__SUM && type_rep(type) == REP_REAL)
            result.real += value.real;
        else if (kind == AGGREGATE_KIND__SUM)
            result.wide += value.wide;
        else if (kind == AGGREGATE_KIND__XOR)
            result.integer ^= value.integer;
        else if ((value_compare(type, value, result) < 0) == (kind == AGGREGATE_KIND__MIN))
            result = value;
    }
    if (kind == AGGREGATE_KIND__COUNT_ROWS || kind == AGGREGATE_KIND__COUNT)
        return (Value){.integer = kind == AGGREGATE_KIND__COUNT ? values : count};
    return result;
}
