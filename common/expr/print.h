/* print.h: an expression as readable T-SQL, for plans and messages. */
#pragma once
#include "common/expr/expr.h"

/* Column `i` is written as `column_names[i]` is, or as `col<i>` if it has none. A very long text is cut short. */
const char *expr_print(Arena *arena, const Expr *expr, const char *const *column_names, uint32_t name_count);
