/* test_aggregate.c: aggregates agree with sorting and folding, whole, in two halves and spilled. */
#include "tests/unit/plan_bench.h"

enum { CALL_COUNT = 5, ARGUMENT_COUNT = 3 };

static PlanOperator *add_aggregate(Bench *bench, const Rows *input, uint32_t key_count, const AggregateKind *kinds,
                                   const uint32_t *columns, uint32_t call_count, Rows *shape) {
    PlanAggregate *aggregate = NEW(&bench->arena, PlanAggregate);
    *aggregate = (PlanAggregate){.n_keys = key_count, .keys = first_columns(bench, key_count), .n_calls = call_count};
    aggregate->calls = NEW_ARRAY(&bench->arena, AggregateCall *, call_count);
    *shape = (Rows){.width = key_count + call_count};
    memcpy(shape->types, input->types, sizeof shape->types);
    for (uint32_t i = 0; i < call_count; i++) {
        AggregateCall call = {.kind = kinds[i], .n_args = 1, .args = (uint32_t *)&columns[i]};
        aggregate->calls[i] = arena_copy(&bench->arena, &call, sizeof call);
        shape->types[key_count + i] = aggregate_type(kinds[i], input->types[columns[i]]);
    }
    PlanOperator *op = add_operator(bench, OPERATOR_KIND__AGGREGATE, shape, add_scan(bench, input), NULL);
    op->aggregate = aggregate;
    return op;
}

static void fold_sorted(Bench *bench, Rows input, const PlanAggregate *plan, Rows *out) {
    LIST_OWN(&bench->arena, input.rows);
    RowOrder order = sort_rows(&input, NULL, plan->n_keys);
    Value **rows = input.rows.items;
    for (uint32_t start = 0, end = 0; start < input.rows.count || (!plan->n_keys && !out->rows.count); start = end) {
        while (end < input.rows.count && !compare_rows(&rows[start], &rows[end], &order))
            end++;
        Value *row = add_row(bench, out);
        for (size_t i = 0; i < plan->n_keys; i++)
            row[i] = rows[start][i];
        for (size_t i = 0; i < plan->n_calls; i++) {
            uint32_t column = plan->calls[i]->args[0];
            row[plan->n_keys + i] =
                naive_aggregate(plan->calls[i]->kind, input.types[column], rows + start, end - start, column);
        }
    }
}

static Rows *finish_halves(Bench *bench, const Rows *halves, uint32_t key_count, const AggregateKind *first_kinds) {
    AggregateKind kinds[CALL_COUNT];
    for (size_t i = 0; i < CALL_COUNT; i++)
        kinds[i] = first_kinds[i] <= AGGREGATE_KIND__COUNT ? AGGREGATE_KIND__SUM_COUNTS : first_kinds[i];
    bench->whole = true;
    const uint32_t *columns = first_columns(bench, halves->width) + key_count;
    return run_plan(bench, add_aggregate(bench, halves, key_count, kinds, columns, CALL_COUNT, &(Rows){0}));
}

static void check_aggregate_of(Bench *bench, uint32_t seed, uint32_t key_count, uint32_t count, bool partial) {
    Type types[MOST_COLUMNS];
    for (uint32_t i = 0; i < key_count + ARGUMENT_COUNT; i++)
        types[i] = random_type(bench);
    Rows *input = random_rows(bench, types, key_count + ARGUMENT_COUNT, count, below(bench, count > 50000 ? 3 : 4));
    AggregateKind kinds[CALL_COUNT];
    uint32_t columns[CALL_COUNT];
    for (size_t i = 0; i < CALL_COUNT; i++) {
        columns[i] = key_count + below(bench, ARGUMENT_COUNT);
        kinds[i] = random_aggregate(bench, types[columns[i]]);
    }
    bench->whole = below(bench, 2) || (!partial && !key_count);
    Rows expected;
    PlanOperator *op = add_aggregate(bench, input, key_count, kinds, columns, CALL_COUNT, &expected);
    op->aggregate->partial = partial;
    fold_sorted(bench, *input, op->aggregate, &expected);
    Rows *got = run_plan(bench, op);
    assert_same_rows(bench, partial ? finish_halves(bench, got, key_count, kinds) : got, &expected, seed);
}

static void check_small(Bench *bench, uint32_t seed) {
    uint32_t key_count = PICK(bench, 0, 1, 1, 2, 2, 4), count = PICK(bench, 0, 1, 50, 3000, 3000, 12000);
    check_aggregate_of(bench, seed, key_count, count, below(bench, 2));
}

static void check_many_groups(Bench *bench, uint32_t seed) { check_aggregate_of(bench, seed, 3, 90000, true); }

TEST(an_aggregate_agrees_with_folding_sorted_rows) { for_seeds(200, check_small); }
TEST(a_partial_aggregate_may_stop_merging) { for_seeds(3, check_many_groups); }

TEST(a_total_must_fit_its_type_but_need_not_on_the_way) {
    Bench *bench = bench_new(1);
    bench->whole = true;
    Rows input = {{type_of(TYPE_BIGINT)}, 1};
    add_row(bench, &input)->integer = INT64_MAX;
    add_row(bench, &input)->integer = 1;
    PlanOperator *op =
        add_aggregate(bench, &input, 0, &(AggregateKind){AGGREGATE_KIND__SUM}, first_columns(bench, 1), 1, &(Rows){0});
    op->types[0] = type_pack(type_of(TYPE_BIGINT));
    assert_null(try_plan(bench, op));
    assert_int_equal(bench->error.number, ERR_OVERFLOW);
    add_row(bench, &input)->integer = -2;
    assert_int_equal(run_plan(bench, op)->rows.items[0]->integer, INT64_MAX - 1);
    bench_free(bench);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_aggregate_agrees_with_folding_sorted_rows),
                                       cmocka_unit_test(a_partial_aggregate_may_stop_merging),
                                       cmocka_unit_test(a_total_must_fit_its_type_but_need_not_on_the_way)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
