/* variant.h: a sql_variant is the 8 bytes of its packed base type, then `value_pack` of its value. */
#pragma once
#include "common/types/value.h"

Text variant_make(Arena *arena, Type type, Value value);

/* Text points into `variant`. Damaged bytes give NULL of TYPE_NULL. */
Value variant_value(Text variant, Type *type);

/* Orders by family of type, then by value. */
int variant_compare(Text a, Text b);
uint64_t variant_hash(Text variant);
