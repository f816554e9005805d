/* test_join.c: every kind of join agrees with nested loops, alone, stacked, shared and spilled. */
#include "tests/unit/plan_bench.h"

enum { MOST_ROWS_OUT = 40000 };

typedef struct {
    PlanOperator *op;
    Rows *rows; /* NULL if there are too many */
} Side;

/* A join's condition is that the probe's last column is at most the build's. */
static bool rows_match(const PlanOperator *op, const Rows *probes, const Rows *builds, const Value *a, const Value *b) {
    for (size_t i = 0; i < op->join->n_keys; i++) {
        const JoinKey *key = op->join->keys[i];
        if ((a[key->probe].is_null && !key->nulls_match) ||
            value_compare(probes->types[key->probe], a[key->probe], b[key->build]))
            return false;
    }
    Value x = a[probes->width - 1], y = b[builds->width - 1];
    return !op->condition || (!x.is_null && !y.is_null && x.integer <= y.integer);
}

static void add_pair(Bench *bench, Rows *out, const PlanJoin *join, const Rows *probes, const Rows *builds,
                     const Value *a, const Value *b, bool mark) {
    Value *row = add_row(bench, out);
    for (size_t i = 0; i < join->n_outputs; i++) {
        uint32_t source = join->outputs[i];
        if (source < probes->width)
            row[i] = a ? a[source] : NULL_VALUE;
        else if (source < probes->width + builds->width)
            row[i] = b ? b[source - probes->width] : NULL_VALUE;
        else
            row[i].integer = mark;
    }
}

static bool nested_loops(Bench *bench, const PlanOperator *op, const Rows *probes, const Rows *builds, Rows *out) {
    JoinKind kind = op->join->kind;
    bool *found = NEW_ARRAY(&bench->arena, bool, builds->rows.count);
    FOR_EACH (a, probes->rows) {
        bool matched = false;
        for (uint32_t i = 0; i < builds->rows.count; i++) {
            if (!rows_match(op, probes, builds, *a, builds->rows.items[i]))
                continue;
            matched = found[i] = true;
            if (kind <= JOIN_KIND__FULL)
                add_pair(bench, out, op->join, probes, builds, *a, builds->rows.items[i], false);
        }
        bool outer = kind == JOIN_KIND__LEFT || kind == JOIN_KIND__FULL || kind == JOIN_KIND__ANTI;
        if (kind == JOIN_KIND__MARK || (matched ? kind == JOIN_KIND__SEMI : outer))
            add_pair(bench, out, op->join, probes, builds, *a, NULL, matched);
        if (out->rows.count > MOST_ROWS_OUT)
            return false;
    }
    bool outer = kind == JOIN_KIND__RIGHT || kind == JOIN_KIND__FULL || kind == JOIN_KIND__RIGHT_ANTI;
    for (uint32_t i = 0; i < builds->rows.count; i++)
        if (found[i] ? kind == JOIN_KIND__RIGHT_SEMI : outer)
            add_pair(bench, out, op->join, probes, builds, NULL, builds->rows.items[i], false);
    return true;
}

/* Both sides have the same four types. So has the output, with each column from either side that the kind shows. */
static Side add_join(Bench *bench, Side probe, Side build, JoinKind kind, uint32_t key_count) {
    if (!probe.rows || !build.rows)
        return (Side){0};
    Rows *out = arena_copy(&bench->arena, probe.rows, sizeof(Rows));
    out->rows = (__typeof__(out->rows)){0};
    PlanJoin *join = NEW(&bench->arena, PlanJoin);
    *join = (PlanJoin){.kind = kind, .n_keys = key_count, .n_outputs = 4, .outputs = first_columns(bench, 4)};
    join->keys = NEW_ARRAY(&bench->arena, JoinKey *, key_count);
    for (uint32_t i = 0; i < key_count; i++) {
        JoinKey key = {.probe = i, .build = i, .nulls_match = !below(bench, 4)};
        join->keys[i] = arena_copy(&bench->arena, &key, sizeof key);
    }
    for (uint32_t i = 0; i < 4; i++)
        join->outputs[i] += kind >= JOIN_KIND__RIGHT_SEMI || (kind <= JOIN_KIND__FULL && below(bench, 2)) ? 4 : 0;
    if (kind == JOIN_KIND__MARK)
        join->outputs[3] = 8;
    PlanOperator *op = add_operator(bench, OPERATOR_KIND__JOIN, out, probe.op, build.op);
    op->join = join;
    if (!below(bench, 3))
        op->condition =
            add_expr(bench, expr_compare(&bench->arena, COMPARE_LE, expr_column(&bench->arena, 3, out->types[3], true),
                                         expr_column(&bench->arena, 7, out->types[3], true), &bench->error));
    return (Side){op, nested_loops(bench, op, probe.rows, build.rows, out) ? out : NULL};
}

typedef struct {
    Type types[4];
    uint32_t spread;
} Shape;

static Shape random_shape(Bench *bench) {
    return (Shape){{random_type(bench), random_type(bench), random_type(bench), type_of(TYPE_INT)}, below(bench, 4)};
}

static Side add_table(Bench *bench, const Shape *shape, uint32_t count) {
    Rows *rows = random_rows(bench, shape->types, 4, count, shape->spread);
    return (Side){add_scan(bench, rows), rows};
}

static void check_one_join(Bench *bench, uint32_t seed) {
    Shape shape = random_shape(bench);
    JoinKind kind = below(bench, JOIN_KIND__RIGHT_ANTI + 1);
    uint32_t key_count = PICK(bench, 0, 1, 1, 1, 2, 3), builds = PICK(bench, 0, 1, 30, 600, 600, 9000);
    bool may_share = kind <= JOIN_KIND__MARK && kind != JOIN_KIND__RIGHT && kind != JOIN_KIND__FULL;
    bool whole = !below(bench, 4) || (!key_count && !may_share);
    bench->whole = whole || (may_share && (!key_count || below(bench, 2)));
    Side build = add_table(bench, &shape, builds);
    bench->whole = whole;
    Side probe = add_table(bench, &shape, builds > 600 ? PICK(bench, 0, 100) : PICK(bench, 0, 1, 300, 3000));
    Side join = add_join(bench, probe, build, kind, key_count);
    if (join.rows)
        assert_same_rows(bench, run_plan(bench, join.op), join.rows, seed);
}

static Side add_tree(Bench *bench, const Shape *shape, uint32_t depth) {
    if (!depth)
        return add_table(bench, shape, PICK(bench, 5, 40, 200));
    Side probe = add_tree(bench, shape, depth - 1), build = add_tree(bench, shape, below(bench, depth));
    if (probe.rows && build.rows && (uint64_t)probe.rows->rows.count * build.rows->rows.count > 1000000)
        return probe;
    return add_join(bench, probe, build, below(bench, JOIN_KIND__RIGHT_ANTI + 1), 1 + below(bench, 2));
}

static void check_stacked_joins(Bench *bench, uint32_t seed) {
    Shape shape = random_shape(bench);
    bench->whole = true;
    Side tree = add_tree(bench, &shape, 2 + below(bench, 2));
    if (tree.rows)
        assert_same_rows(bench, run_plan(bench, tree.op), tree.rows, seed);
}

/* Where a shared side spills, rows reach the joins above it only after the last distribution. */
static void check_shared_sides(Bench *bench, uint32_t seed) {
    Shape shape = random_shape(bench);
    Side tree = add_table(bench, &shape, 150);
    for (int i = 0; i < 3 && tree.rows && tree.rows->rows.count < 1000; i++) {
        bench->whole = true;
        Side build = add_table(bench, &shape, PICK(bench, 0, 20, 1500, 1500));
        bench->whole = false;
        JoinKind kind =
            PICK(bench, JOIN_KIND__INNER, JOIN_KIND__LEFT, JOIN_KIND__SEMI, JOIN_KIND__ANTI, JOIN_KIND__MARK);
        tree = add_join(bench, tree, build, kind, 1 + below(bench, 2));
    }
    if (tree.rows)
        assert_same_rows(bench, run_plan(bench, tree.op), tree.rows, seed);
}

TEST(joins_to_shared_sides_stack) { for_seeds(90, check_shared_sides); }
TEST(a_join_agrees_with_nested_loops) { for_seeds(200, check_one_join); }
TEST(keys_pushed_through_other_joins_change_nothing) { for_seeds(300, check_stacked_joins); }

TEST(a_malformed_join_is_refused) {
    Bench *bench = bench_new(1);
    Shape shape = random_shape(bench);
    Side probe = add_table(bench, &shape, 1), build = add_table(bench, &shape, 1);
    PlanOperator *op = add_join(bench, probe, build, JOIN_KIND__INNER, 1).op;
    op->join->keys[0]->build = 4;
    assert_null(try_plan(bench, op));
    assert_int_equal(bench->error.number, ERR_INTERNAL);
    bench_free(bench);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_join_agrees_with_nested_loops),
                                       cmocka_unit_test(keys_pushed_through_other_joins_change_nothing),
                                       cmocka_unit_test(joins_to_shared_sides_stack),
                                       cmocka_unit_test(a_malformed_join_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
