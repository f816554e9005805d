/* Random expressions over vectors of every form must give what a plain interpreter gives, row by row. */
#include "common/expr/evaluate.h"
#include "common/expr/function.h"
#include "common/expr/print.h"
#include "common/expr/wire.h"
#include "common/types/calendar.h"
#include "common/types/text.h"
#include "tests/unit/random_column.h"
#include "tests/unit/test.h"

enum { NUMBERS = 6, DATES = 2, TEXTS = 2, COLUMNS = NUMBERS + DATES + TEXTS };

static const Type COLUMN_TYPES[COLUMNS] = {
    {TYPE_INT},   {TYPE_BIGINT}, {TYPE_DECIMAL, 15, 2},  {TYPE_DECIMAL, 38, 4},         {TYPE_MONEY, 0, 4},
    {TYPE_FLOAT}, {TYPE_DATE},   {TYPE_DATETIME2, 0, 7}, {TYPE_VARCHAR, .length = 400}, {TYPE_NVARCHAR, .length = 400}};

typedef struct {
    GRand *random;
    Arena *arena;
    Error error;
} Maker;

typedef const Expr *Make(Maker *maker, int depth);
static Make number, date, text, condition;

static const Expr *call(Maker *maker, const char *name, const Expr *a, const Expr *b, const Expr *c) {
    const Expr *made = expr_call(maker->arena, name, (const Expr *[]){a, b, c}, c ? 3 : b ? 2 : 1, &maker->error);
    if (!made && maker->error.number == ERR_DATE_PART_OF_TYPE)
        return strcmp(name, "datepart") == 0 ? number(maker, 0) : b;
    if (!made && maker->error.number != ERR_OPERAND_TYPES && maker->error.number != ERR_OPERAND_TYPE)
        fail_msg("%s: %s", name, maker->error.message);
    return made ? made : a;
}

static const Expr *literal(Maker *maker, const char *string) {
    return expr_constant(maker->arena, type_text(TYPE_VARCHAR, 20, 0), (Value){.text = text_of(string)});
}

#define ONE_OF(maker, ...)                                                                                             \
    ((const char *[]){__VA_ARGS__}[pick((maker)->random, COUNT_OF(((const char *[]){__VA_ARGS__})))])

static const Expr *small(Maker *maker) { return expr_integer(maker->arena, TYPE_INT, pick(maker->random, 12)); }

static const Expr *column(Maker *maker, uint32_t first, uint32_t count) {
    uint32_t id = first + pick(maker->random, count);
    return expr_column(maker->arena, id, COLUMN_TYPES[id], true);
}

static const Expr *choice(Maker *maker, Make *make, int depth) {
    const Expr *a = make(maker, depth - 1), *b = make(maker, depth - 1), *c = make(maker, 0);
    if (pick(maker->random, 3) == 0)
        return call(maker, "coalesce", a, b, c);
    const Expr *args[] = {condition(maker, depth - 1), a, condition(maker, depth - 1), b, c};
    return expr_case(maker->arena, args, 5, &maker->error);
}

static const Expr *cast(Maker *maker, const Expr *value, Type type) {
    return expr_cast(maker->arena, value, type, pick(maker->random, 2) ? CAST_TRY : CAST_EXPLICIT, NULL, &maker->error);
}

static const Expr *number(Maker *maker, int depth) {
    switch (pick(maker->random, depth > 0 ? 14 : 4)) {
    case 0:
        return pick(maker->random, 2) ? small(maker)
                                      : expr_constant(maker->arena, type_decimal(5, 3),
                                                      (Value){.integer = (int)pick(maker->random, 40) * 250 - 2000});
    case 1:
    case 2:
    case 3:
        return column(maker, 0, NUMBERS);
    case 4:
        return choice(maker, number, depth);
    case 5:
        return cast(maker, number(maker, depth - 1), COLUMN_TYPES[pick(maker->random, NUMBERS)]);
    case 6:
        if (pick(maker->random, 4) == 0)
            return call(maker, "round", number(maker, depth - 1),
                        expr_integer(maker->arena, TYPE_INT, (int)pick(maker->random, 6) - 2), NULL);
        return call(maker, ONE_OF(maker, "abs", "negate", "floor", "ceiling", "sign"), number(maker, depth - 1), NULL,
                    NULL);
    case 7:
        return call(maker, "datepart", literal(maker, ONE_OF(maker, "yy", "q", "m", "d", "wk", "hh", "n")),
                    date(maker, depth - 1), NULL);
    case 8:
        return call(maker, "datediff", literal(maker, ONE_OF(maker, "yy", "m", "d", "hh", "s")), date(maker, depth - 1),
                    date(maker, 0));
    case 9:
        return pick(maker->random, 2) ? call(maker, "len", text(maker, depth - 1), NULL, NULL)
                                      : call(maker, "charindex", literal(maker, ONE_OF(maker, "QUEST", "é", "l s")),
                                             text(maker, depth - 1), NULL);
    default:
        return call(maker, ONE_OF(maker, "+", "-", "*", "/", "%"), number(maker, depth - 1), number(maker, depth - 1),
                    NULL);
    }
}

static const Expr *date(Maker *maker, int depth) {
    switch (depth > 0 ? pick(maker->random, 4) : 0) {
    case 1:
        return call(maker, "dateadd", literal(maker, ONE_OF(maker, "d", "wk", "m")), small(maker),
                    date(maker, depth - 1));
    case 2:
        if (pick(maker->random, 2))
            return call(maker, "datetrunc", literal(maker, ONE_OF(maker, "yy", "m", "d", "hh")), date(maker, depth - 1),
                        NULL);
        return cast(maker, date(maker, depth - 1), COLUMN_TYPES[NUMBERS + pick(maker->random, DATES)]);
    case 3:
        return choice(maker, date, depth);
    default:
        return column(maker, NUMBERS, DATES);
    }
}

static const Expr *text(Maker *maker, int depth) {
    switch (pick(maker->random, depth > 0 ? 9 : 3)) {
    case 0:
        return literal(maker, ONE_OF(maker, "A ", "", "quest", "12"));
    case 3:
        return choice(maker, text, depth);
    case 4:
        return call(maker, ONE_OF(maker, "upper", "lower", "rtrim"), text(maker, depth - 1), NULL, NULL);
    case 5:
        return call(maker, ONE_OF(maker, "left", "right"), text(maker, depth - 1), small(maker), NULL);
    case 6:
        return call(maker, "substring", text(maker, depth - 1), small(maker), small(maker));
    case 7:
        return call(maker, ONE_OF(maker, "+", "concat"), text(maker, depth - 1), text(maker, depth - 1), NULL);
    case 8:
        return cast(maker, number(maker, depth - 1), type_text(TYPE_VARCHAR, 50, 0));
    default:
        return column(maker, NUMBERS + DATES, TEXTS);
    }
}

static const Expr *condition(Maker *maker, int depth) {
    Make *make = (Make *[]){number, number, date, text}[pick(maker->random, 4)];
    const Expr *list[8];
    uint32_t count = 2 + pick(maker->random, 6);
    switch (pick(maker->random, depth > 0 ? 8 : 5)) {
    case 0:
        return expr_is_null(maker->arena, make(maker, depth - 1));
    case 1:
        return call(maker, "like", text(maker, depth - 1), literal(maker, ONE_OF(maker, "%quest%", "s%l _e%", "%s.")),
                    NULL);
    case 2:
        for (uint32_t i = 0; i < count; i++)
            list[i] = make == text ? text(maker, 0) : number(maker, 0);
        return expr_in(maker->arena, make == text ? text(maker, depth - 1) : number(maker, depth - 1), list, count,
                       &maker->error);
    case 5:
        return expr_not(maker->arena, condition(maker, depth - 1));
    case 6:
    case 7:
        list[0] = condition(maker, depth - 1);
        list[1] = condition(maker, depth - 1);
        return (count % 2 ? expr_and : expr_or)(maker->arena, list, 2);
    default:
        return expr_compare(maker->arena, pick(maker->random, 7), make(maker, depth - 1), make(maker, depth - 1),
                            &maker->error);
    }
}

static bool exact_by_hand(const Expr *expr, const Value *args, Value *result) {
    Type x = expr->args[0]->type, y = expr->args[1]->type, type = expr->type;
    Int128 a = value_exact(x, args[0]), b = value_exact(y, args[1]), number = 0;
    int sign = expr->function->variant;
    bool fits = sign == '*'   ? decimal_multiply(a, b, x.scale + y.scale - type.scale, &number)
                : sign == '/' ? b && decimal_divide(a, b, type.scale - x.scale + y.scale, &number)
                : sign == '%' ? b != 0
                              : decimal_add(a, x.scale, sign == '+' ? b : -b, y.scale, type.scale, &number);
    *result = exact_value(type, number = fits && sign == '%' ? decimal_remainder(a, x.scale, b, y.scale) : number);
    return fits && exact_fits(type, number);
}

static bool call_by_hand(Arena *arena, const Expr *expr, const Value *args, Value *result) {
    const Function *function = expr_function(expr);
    bool is_operator = !g_ascii_isalpha(*function->name);
    if (is_operator && type_is_exact(expr->type))
        return exact_by_hand(expr, args, result);
    Error error;
    void *kept = NULL;
    if (function->row && !is_operator)
        return function->row(&(Call){arena, expr, .state = &kept, arena, &error}, args, result);
    const Expr *constants[3];
    for (uint32_t i = 0; i < expr->arg_count; i++)
        constants[i] = expr_constant(arena, expr->args[i]->type, args[i]);
    return expr_evaluate(arena, expr_with_args(arena, expr, constants), NULL, result, &error);
}

static bool interpret(Arena *arena, const Expr *expr, const Value *row, Value *result) {
    Value args[9] = {0};
    bool any_null = false, any_equal = false;
    *result = expr->kind == EXPR_COLUMN     ? row[expr->column]
              : expr->kind == EXPR_CONSTANT ? expr->value
                                            : (Value){.wide = 0};
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        Value arg;
        if (!interpret(arena, expr->args[i], row, &arg))
            return false;
        args[MIN(i, 8)] = arg;
        any_null |= arg.is_null;
        bool is_last = i == expr->arg_count - 1;
        if ((expr->kind == EXPR_COALESCE && (is_last || !arg.is_null)) ||
            (expr->kind == EXPR_CASE && (is_last || i % 2)) ||
            ((expr->kind == EXPR_AND || expr->kind == EXPR_OR) && !arg.is_null &&
             arg.integer == (expr->kind == EXPR_OR))) {
            *result = arg;
            return true;
        }
        any_equal |= expr->kind == EXPR_IN && i && !arg.is_null && !value_compare(expr->args[0]->type, args[0], arg);
        i += expr->kind == EXPR_CASE && (arg.is_null || !arg.integer);
    }
    if (any_null && (expr_is_strict(expr) ||
                     (expr->kind >= EXPR_AND && expr->kind <= EXPR_IN && expr->kind != EXPR_IS_NULL && !any_equal)))
        return give_null(result);
    if (expr->kind == EXPR_COMPARE) {
        int order = value_compare(expr->args[0]->type, args[0], args[1]);
        result->integer =
            (bool[]){!order, order != 0, (order < 0), order <= 0, (order > 0), order >= 0, !order}[expr->comparison];
    } else if (expr->kind >= EXPR_AND && expr->kind <= EXPR_IN) {
        result->integer = (bool[]){true, false, !args[0].integer, any_null, any_equal}[expr->kind - EXPR_AND];
    }
    return !expr_function(expr) || call_by_hand(arena, expr, args, result);
}

static Value random_cell(GRand *random, Type type, uint32_t style, Arena *arena) {
    int64_t number = style == 0   ? pick(random, 12)
                     : style == 1 ? (int64_t)pick(random, 2000) - 900
                                  : (int32_t)g_rand_int(random);
    if (type_is_text(type))
        return (Value){.text = random_text(random, style, arena)};
    if (type_is_temporal(type)) {
        int64_t day = style == 2 ? (uint32_t)number % (DAY_LAST + 1) : DAY_1970 + number;
        return (Value){.integer = type.id == TYPE_DATE
                                      ? day
                                      : day * TICKS_PER_DAY + pick(random, 3) * (5 * TICKS_PER_HOUR + 123456789012)};
    }
    if (type.id == TYPE_FLOAT)
        return (Value){.real = (double)number / (style == 1 ? 1000 : 4)};
    return exact_value(type, style < 2                ? number
                             : type.id == TYPE_BIGINT ? (Int128)number * UINT32_MAX
                             : type.precision > 18    ? (Int128)number * number * number
                                                      : number);
}

/* A column's batches share the entries from which they draw, as a scan's do. */
static const Vector *random_entries(GRand *random, Type type, Arena *arena) {
    uint32_t count = 1 + pick(random, 60), style = pick(random, 3);
    Value *values = RAW_ARRAY(arena, Value, count);
    for (uint32_t i = 0; i < count; i++)
        values[i] = random_cell(random, type, style, arena);
    Vector *entries = (Vector *)vector_from_values(arena, type, values, count);
    entries->dictionary_id = vector_new_dictionary_id();
    return entries;
}

static const Vector *random_vector(GRand *random, const Vector *entries, uint32_t rows, Arena *arena) {
    if (pick(random, 10) == 0)
        return vector_constant(arena, entries->type, pick(random, 4) ? vector_value(entries, 0) : NULL_VALUE, rows);
    uint32_t *codes = RAW_ARRAY(arena, uint32_t, rows);
    uint8_t *nulls = pick(random, 2) ? arena_alloc(arena, rows) : NULL;
    for (uint32_t i = 0; i < rows; i++) {
        codes[i] = pick(random, entries->count);
        if (nulls)
            nulls[i] = pick(random, 4) == 0;
    }
    Vector *vector = NEW(arena, Vector);
    *vector = (Vector){entries->type,  entries->rep,   FORM_DICTIONARY,      .count = rows,
                       .nulls = nulls, .codes = codes, .dictionary = entries};
    if (pick(random, 3) == 0)
        return vector;
    vector = (Vector *)vector_flatten(arena, vector);
    vector->bounded &= pick(random, 4) > 0;
    for (uint32_t i = 0; nulls && vector->rep == REP_INT && i < rows; i++)
        ((int64_t *)vector->integers)[i] = nulls[i] ? (int64_t)any_bits(random) : vector->integers[i];
    return vector;
}

static const Expr *through_a_plan(Arena *arena, const Expr *expr) {
    PlanExpressionList list = {0};
    uint32_t reference = expr_to_plan(arena, &list, expr);
    Error error;
    const Expr **all = exprs_from_plan(arena, &(Plan){.n_expressions = list.count, .expressions = list.items}, &error);
    assert_non_null(all);
    assert_true(expr_equal(expr, all[reference]));
    return all[reference];
}

static void check_batch(Evaluator *evaluator, const Expr *expr, Batch *batch) {
    Arena *arena = batch->arena;
    Error error;
    const Vector *result;
    bool ran = evaluator_run(evaluator, batch, &result, &error), should_run = true;
    const char *shown = expr_print(arena, expr, NULL, 0);
    for (uint32_t i = 0; i < batch->rows && should_run; i++) {
        Value row[COLUMNS], expected;
        for (uint32_t j = 0; j < COLUMNS; j++)
            row[j] = vector_value(batch->columns[j], i);
        should_run = interpret(arena, expr, row, &expected);
        if (!ran || !should_run)
            continue;
        Value got = vector_value(result, i);
        if (!same_value(expr->type, expected, got) || (got.is_null && !expr->nullable))
            fail_msg("%s gave %s and not %s", shown, value_display(arena, expr->type, got),
                     value_display(arena, expr->type, expected));
        assert_true(got.is_null || !result->bounded || (got.integer >= result->min && got.integer <= result->max));
    }
    /* An error may be missed where AND drops a row that is unknown, or another argument is NULL. */
    if (ran ? !should_run && !strstr(shown, " AND ") && !strstr(shown, "NULL") : should_run || !expr->can_fail)
        fail_msg("%s: %s", shown, ran ? "no error" : error.message);
}

TEST(vectors_agree_with_an_interpreter) {
    const char *rounds = g_getenv("ROUNDS");
    for (uint32_t seed = 0; seed < (rounds ? strtoul(rounds, NULL, 10) : 2000); seed++) {
        SCOPED_ARENA(arena);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Maker maker = {random, &arena};
        const Expr *expr =
            (Make *[]){number, number, date, text, condition}[seed % 5](&maker, 1 + (int)pick(random, 3));
        assert_non_null(expr);
        const Expr *sent = through_a_plan(&arena, expr);
        Evaluator *evaluator = evaluator_new(&arena, &sent, 1, NULL);
        const Vector *entries[COLUMNS], *columns[COLUMNS];
        for (int round = 0; round < 4; round++) {
            SCOPED_ARENA(scratch);
            uint32_t rows = 1 + pick(random, 90);
            for (uint32_t i = 0; i < COLUMNS; i++) {
                entries[i] = round % 3 ? entries[i] : random_entries(random, COLUMN_TYPES[i], &arena);
                columns[i] = random_vector(random, entries[i], rows, &scratch);
            }
            check_batch(evaluator, expr, batch_new(&scratch, columns, COLUMNS, rows));
        }
    }
}

TEST(dividing_by_a_reciprocal_is_exact) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        int64_t divisor = (int64_t)(any_bits(random) >> (1 + pick(random, 63))), values[4], out[4];
        int64_t most = round % 2 ? INT32_MAX : INT64_MAX;
        divisor = MAX(divisor, 1);
        values[0] = most;
        values[1] = most / divisor * divisor;
        values[2] = MAX(values[1] - 1, 0);
        values[3] = round % 2 ? pick(random, INT32_MAX) : -values[2];
        integers_divide(out, values, divisor, (Bounds){MIN(values[3], 0), most}, 4);
        for (int i = 0; i < 4; i++)
            assert_int_equal(out[i], values[i] / divisor);
    }
}

TEST(a_constant_gives_way_to_a_column) {
    SCOPED_ARENA(arena);
    Error error;
    const Expr *whole = expr_column(&arena, 0, type_of(TYPE_INT), false);
    const Expr *fraction = expr_constant(&arena, type_decimal(2, 1), (Value){.integer = -25});
    assert_string_equal(expr_print(&arena, expr_compare(&arena, COMPARE_GT, fraction, whole, &error), NULL, 0),
                        "col0 <= -3");
    assert_string_equal(expr_print(&arena, expr_compare(&arena, COMPARE_GE, whole, fraction, &error), NULL, 0),
                        "col0 > -3");
}

TEST(a_tree_that_doubles_at_each_level_is_refused) {
    SCOPED_ARENA(arena);
    Error error;
    const Expr *expr = expr_column(&arena, 0, type_of(TYPE_INT), true);
    for (int i = 0; expr && i < 64; i++)
        expr = expr_call(&arena, "nullif", (const Expr *[]){expr, expr_integer(&arena, TYPE_INT, i)}, 2, &error);
    assert_null(expr);
    assert_int_equal(error.number, ERR_PLAN_TOO_COMPLEX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vectors_agree_with_an_interpreter),
        cmocka_unit_test(dividing_by_a_reciprocal_is_exact),
        cmocka_unit_test(a_constant_gives_way_to_a_column),
        cmocka_unit_test(a_tree_that_doubles_at_each_level_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
