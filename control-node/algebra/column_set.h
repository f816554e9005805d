/* column_set.h: sets of column ids. A zeroed set is empty. Copies share their words: add only to a set you made. */
#pragma once
#include "common/expr/expr.h"

typedef LIST(ColumnId) ColumnList;

/* It spans only the words between its least and greatest id, so a query with many columns keeps its sets small. */
typedef struct {
    uint64_t *words;
    uint32_t first_word, word_count;
} ColumnSet;

static inline bool set_has(ColumnSet set, ColumnId column) {
    uint32_t word = column / 64 - set.first_word;
    return word < set.word_count && set.words[word] >> column % 64 & 1;
}

void set_add(Arena *arena, ColumnSet *set, ColumnId column);
void set_add_list(Arena *arena, ColumnSet *set, ColumnList columns);
void set_add_set(Arena *arena, ColumnSet *set, ColumnSet more);

ColumnSet set_of(Arena *arena, ColumnList columns);
ColumnSet set_copy(Arena *arena, ColumnSet set);
ColumnSet set_common(Arena *arena, ColumnSet a, ColumnSet b);
ColumnSet set_without(Arena *arena, ColumnSet set, ColumnSet removed);
bool set_is_empty(ColumnSet set);

/* In rising order. */
ColumnList set_list(Arena *arena, ColumnSet set);

/* The first position of `column`, or -1. */
int32_t column_position(ColumnList columns, ColumnId column);
