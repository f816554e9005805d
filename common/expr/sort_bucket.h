/* sort_bucket.h: splits values into ranges, so that a sort can be shared among distributions. */
#pragma once
#include "common/vector/vector.h"

/* Takes a value, then bigint constants: `sort_words` that rise. Gives how many are not above the value's word. */
#define SORT_BUCKET_NAME "sort bucket"

enum { SORT_BUCKETS = 512 }; /* it takes fewer constants than this */

static inline bool type_has_sort_words(Type type) {
    return type_rep(type) == REP_INT || type_is_number(type) || type_is_text(type);
}

/* A word for each row, whose order never contradicts that of the values. Equal values get equal words. */
int64_t *sort_words(Arena *arena, const Vector *values);
