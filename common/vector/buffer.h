/* buffer.h: growth of heap arrays that are charged to a budget and reused from run to run. */
#pragma once
#include "common/base/budget.h"

void *buffer_grow(void *memory, size_t *capacity, size_t size, Budget *budget);

/* Returns room for `size` bytes, which starts with the old contents. */
static inline void *buffer_reserve(void *memory, size_t *capacity, size_t size, Budget *budget) {
    return size <= *capacity && memory ? memory : buffer_grow(memory, capacity, size, budget);
}

void buffer_free(void *memory, size_t capacity, Budget *budget);

/* The array of a typed buffer. A zeroed one is empty. */
#define BUFFER(T)                                                                                                      \
    struct {                                                                                                           \
        T *items;                                                                                                      \
        size_t capacity; /* in bytes */                                                                                \
    }

#define BUFFER_RESERVE(buffer, count, budget)                                                                          \
    ((buffer).items =                                                                                                  \
         buffer_reserve((buffer).items, &(buffer).capacity, sizeof *(buffer).items * (size_t)(count), budget))

/* Leaves it empty. */
#define BUFFER_FREE(buffer, budget)                                                                                    \
    (buffer_free((buffer).items, (buffer).capacity, budget), (buffer).items = NULL, (buffer).capacity = 0)
