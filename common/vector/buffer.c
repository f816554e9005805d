/* buffer.c: see buffer.h. */
#include "common/vector/buffer.h"

#include <glib.h>
#include <malloc.h>

#include "common/base/arena.h"

/* The block that a buffer moves out of stays resident in the heap, and no budget counts it. */
static void return_holes_if_short(size_t hole_bytes, const Budget *budget) {
    while (budget && budget->parent)
        budget = budget->parent;
    if (budget && (int64_t)hole_bytes > budget->limit_bytes / 128 && budget->used_bytes > budget->limit_bytes / 2)
        malloc_trim(0);
}

void *buffer_grow(void *memory, size_t *capacity, size_t size, Budget *budget) {
    size_t grown = MAX(MAX(size, *capacity * 2), 64);
    budget_charge(budget, (int64_t)(grown - *capacity));
    memory = advise_if_large(g_realloc(memory, grown), grown);
    return_holes_if_short(*capacity, budget);
    *capacity = grown;
    return memory;
}

void buffer_free(void *memory, size_t capacity, Budget *budget) {
    budget_charge(budget, -(int64_t)capacity);
    g_free(memory);
}
