/* Calls any built-in, or a conversion, on arguments of any types. That reaches the readers of numbers, dates, JSON,
 * JSON paths, LIKE patterns and format strings. The input is a function's number, then a line for each argument: a byte
 * that picks its type, and its value as text. */
#include <stdlib.h>

#include "common/expr/evaluate.h"
#include "common/expr/function.h"
#include "common/expr/print.h"
#include "common/expr/table_function.h"
#include "common/types/convert.h"
#include "common/types/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST = 10 };

static const Type TYPES[] = {{TYPE_VARCHAR, .length = 8000},
                             {TYPE_NVARCHAR, .length = LENGTH_MAX},
                             {TYPE_INT},
                             {TYPE_BIGINT},
                             {TYPE_TINYINT},
                             {TYPE_BIT},
                             {TYPE_DECIMAL, 38, 10},
                             {TYPE_DECIMAL, 38, 38},
                             {TYPE_DECIMAL, 38, 0},
                             {TYPE_DECIMAL, 9, 2},
                             {TYPE_MONEY, 0, 4},
                             {TYPE_FLOAT},
                             {TYPE_REAL},
                             {TYPE_DATE},
                             {TYPE_TIME, 0, 3},
                             {TYPE_DATETIME},
                             {TYPE_SMALLDATETIME},
                             {TYPE_DATETIME2, 0, 7},
                             {TYPE_DATETIMEOFFSET, 0, 2},
                             {TYPE_CHAR, 0, 0, COLLATION_CI_AI, 9},
                             {TYPE_VARBINARY, .length = 30},
                             {TYPE_UNIQUEIDENTIFIER},
                             {TYPE_VARIANT},
                             {TYPE_NULL}};

static const char *function_at(size_t index) {
    for (const Function *const *table = FUNCTION_TABLES; *table; table++)
        for (const Function *function = *table; function->name; function++)
            if (index-- == 0)
                return function->name;
    return NULL;
}

static const Expr *read_argument(Arena *arena, Text line) {
    Conversion conversion = {TYPES[0], TYPES[line.size ? (uint8_t)*line.data % COUNT_OF(TYPES) : 0], STYLE_DEFAULT};
    line = text_skip(line, line.size > 0);
    Value value = {.text = {arena_copy(arena, line.data, line.size), line.size}};
    if (conversion.to.id == TYPE_NULL || !value_convert(arena, &conversion, value, &value, &(Error){0}))
        value = NULL_VALUE;
    return expr_constant(arena, conversion.to, value);
}

static void expand(Arena *arena, const char *name, const Expr **args, uint32_t count) {
    Error error;
    TableFunctionCall call;
    const Vector *vectors[MOST];
    Type types[MOST];
    if (!table_function_bind(arena, table_function_find(name), args, count, &call, &error) ||
        !evaluator_run(evaluator_new(arena, call.args, call.arg_count, NULL), batch_new(arena, vectors, 0, 1), vectors,
                       &error))
        return;
    for (uint32_t i = 0; i < call.column_count; i++)
        types[i] = call.columns[i].type;
    TableCursor *cursor =
        table_cursor_open(arena, table_function_find(name), vectors, call.arg_count, 1, types, call.column_count);
    TablePiece piece;
    if (!table_cursor_next(cursor, arena, &piece, &error))
        assert(error.number);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size)
        return 0;
    Budget budget = {.limit_bytes = 1 << 20};
    SCOPED_ARENA(arena);
    arena.budget = &budget;
    const Expr *args[MOST];
    uint32_t count = 0;
    for (const char *at = (const char *)data + 1, *end = at + size - 1; at < end && count < MOST;) {
        const char *stop = memchr(at, '\n', (size_t)(end - at));
        args[count++] = read_argument(&arena, text_between(at, stop ? stop : end));
        at = stop ? stop + 1 : end;
    }
    Error error;
    const char *name = function_at(data[0]);
    const Expr *expr = NULL;
    if (name)
        expr = expr_call(&arena, name, args, count, &error);
    else if (data[0] >= 252)
        expand(&arena, (const char *[]){"generate_series", "string_split", "openjson", "openjson_rows"}[data[0] % 4],
               args, count);
    else if (count > 1 && args[1]->type.id != TYPE_NULL)
        expr = data[0] % 2
                   ? expr_cast(&arena, args[0], args[1]->type, CAST_EXPLICIT, count > 2 ? args[2] : NULL, &error)
                   : expr_compare(&arena, data[0] % 7, args[0], args[1], &error);
    Value value;
    if (expr && *expr_print(&arena, expr, NULL, 0) && !expr_evaluate(&arena, expr, NULL, &value, &error))
        assert(expr->can_fail);
    return 0;
}
