/* buffer.c: see buffer.h. */
#include "common/vector/buffer.h"

#include <glib.h>

void *buffer_grow(void *memory, size_t *capacity, size_t size, Budget *budget) {
    size_t grown = MAX(MAX(size, *capacity * 2), 64);
    budget_charge(budget, (int64_t)(grown - *capacity));
    *capacity = grown;
    return g_realloc(memory, grown);
}

void buffer_free(void *memory, size_t capacity, Budget *budget) {
    budget_charge(budget, -(int64_t)capacity);
    g_free(memory);
}
