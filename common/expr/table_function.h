/* table_function.h: built-in functions that give rows: GENERATE_SERIES, STRING_SPLIT and OPENJSON. */
#pragma once
#include "common/expr/expr.h"
#include "common/vector/batch.h"

typedef struct TableFunction TableFunction;

/* By name in any case, or NULL. */
const TableFunction *table_function_find(const char *name);

/* A function that SQL cannot name. Its one argument is a varbinary from `rows_pack`, and it gives those rows back. */
#define PACKED_ROWS "packed rows"
Text rows_pack(Arena *arena, const Type *types, uint32_t column_count, const Value *cells, size_t rows);

typedef struct {
    const char *name;
    Type type;
    bool nullable;
} TableFunctionColumn;

typedef struct {
    const Expr **args; /* converted, with defaults added: what the executor must compute and pass */
    uint32_t arg_count;
    TableFunctionColumn *columns;
    uint32_t column_count;
} TableFunctionCall;

/* OPENJSON gives key, value and type. For OPENJSON ... WITH, call "openjson_rows", whose one column is each row's JSON,
 * and compute each column as a cast of expr_call("json_field" or, for AS JSON, "json_query", that column, its path). */
MUST_CHECK bool table_function_bind(Arena *arena, const TableFunction *function, const Expr **args, uint32_t count,
                                    TableFunctionCall *call, Error *error);

/* The rows that one batch of arguments gives. */
typedef struct TableCursor TableCursor;

/* `args`, in any form, and `arena` must outlast the cursor. `types` are those of the first `column_count` columns
 * that binding gave. */
TableCursor *table_cursor_open(Arena *arena, const TableFunction *function, const Vector *const *args,
                               uint32_t arg_count, uint32_t rows, const Type *types, uint32_t column_count);

typedef struct {
    uint32_t rows;           /* at most BATCH_ROWS, and 0 at the end */
    const uint32_t *sources; /* for each row, in ascending order, the row of arguments that gave it */
    const Vector **columns;
} TablePiece;

/* Makes the next rows in `arena`, which the caller may rewind between calls. */
MUST_CHECK bool table_cursor_next(TableCursor *cursor, Arena *arena, TablePiece *piece, Error *error);
