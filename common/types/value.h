/* value.h: one value, for constants, variables and other places where speed per row does not matter. */
#pragma once
#include "common/types/type.h"

/* `type_rep` of its type, which its holder knows, says which member is set. */
typedef struct {
    bool is_null;
    union {
        int64_t integer;
        Int128 wide;
        double real;
        Text text;
    };
} Value;

#define NULL_VALUE ((Value){.is_null = true})

/* SQL's order, with NULL first and equal to itself: negative, 0 or positive. */
int value_compare(Type type, Value a, Value b);

Value value_copy(Arena *arena, Type type, Value value);

/* As `CAST(value AS varchar(max))` with ISO dates, for messages. NULL is "NULL". */
const char *value_display(Arena *arena, Type type, Value value);

/* As messages and stored records hold a value that is not NULL. Unpacked text points into `bytes`. */
Text value_pack(Arena *arena, Type type, Value value);
MUST_CHECK bool value_unpack(Type type, Text bytes, Value *value);

/* Between a value of an exact type and its stored number, whichever member holds that. */
static inline Int128 value_exact(Type type, Value value) { return type.precision > 18 ? value.wide : value.integer; }
static inline Value exact_value(Type type, Int128 number) {
    return type.precision > 18 ? (Value){.wide = number} : (Value){.integer = (int64_t)number};
}
