/* list.h: growable arrays in an arena. A zeroed list is empty. */
#pragma once
#include <string.h>

#include "common/base/arena.h"

#define LIST(T)                                                                                                        \
    struct {                                                                                                           \
        T *items;                                                                                                      \
        uint32_t count, capacity;                                                                                      \
    }

static inline void *list_grow(Arena *arena, const void *items, uint32_t count, uint32_t *capacity, size_t item_size) {
    *capacity = count < 4 ? 4 : count * 2;
    void *grown = arena_alloc(arena, *capacity * item_size);
    return count ? memcpy(grown, items, count * item_size) : grown;
}

/* Copies of a list share its items, so push to only one of them. */
#define LIST_PUSH(arena, list, ...)                                                                                    \
    do {                                                                                                               \
        __typeof__(*(list).items) pushed_ = __VA_ARGS__;                                                               \
        if ((list).count >= (list).capacity)                                                                           \
            (list).items = list_grow(arena, (list).items, (list).count, &(list).capacity, sizeof pushed_);             \
        (list).items[(list).count++] = pushed_;                                                                        \
    } while (0)

/* `item` points at each element in turn. */
#define FOR_EACH(item, list)                                                                                           \
    for (__typeof__(&*(list).items) item = (list).items; item && item < (list).items + (list).count; item++)

/* Gives a copy of a list its own items. */
#define LIST_OWN(arena, list)                                                                                          \
    ((list).items = arena_copy(arena, (list).items, (list).count * sizeof *(list).items),                              \
     (list).capacity = (list).count)
