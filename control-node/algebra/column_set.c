#include "control-node/algebra/column_set.h"

static uint64_t word_at(ColumnSet set, uint32_t word) {
    return word - set.first_word < set.word_count ? set.words[word - set.first_word] : 0;
}

static void span(Arena *arena, ColumnSet *set, uint32_t first, uint32_t end) {
    if (set->word_count) {
        if (first >= set->first_word && end <= set->first_word + set->word_count)
            return;
        first = MIN(first, set->first_word);
        end = MAX(end, set->first_word + set->word_count);
    }
    ColumnSet grown = {RAW_ARRAY(arena, uint64_t, end - first), first, end - first};
    for (uint32_t word = first; word < end; word++)
        grown.words[word - first] = word_at(*set, word);
    *set = grown;
}

void set_add(Arena *arena, ColumnSet *set, ColumnId column) {
    span(arena, set, column / 64, column / 64 + 1);
    set->words[column / 64 - set->first_word] |= UINT64_C(1) << column % 64;
}

void set_add_list(Arena *arena, ColumnSet *set, ColumnList columns) {
    FOR_EACH (column, columns)
        set_add(arena, set, *column);
}

void set_add_set(Arena *arena, ColumnSet *set, ColumnSet more) {
    if (!more.word_count)
        return;
    span(arena, set, more.first_word, more.first_word + more.word_count);
    for (uint32_t i = 0; i < more.word_count; i++)
        set->words[more.first_word + i - set->first_word] |= more.words[i];
}

ColumnSet set_of(Arena *arena, ColumnList columns) {
    ColumnSet set = {0};
    set_add_list(arena, &set, columns);
    return set;
}

ColumnSet set_copy(Arena *arena, ColumnSet set) {
    set.words = arena_copy(arena, set.words, set.word_count * sizeof *set.words);
    return set;
}

ColumnSet set_common(Arena *arena, ColumnSet a, ColumnSet b) {
    ColumnSet common = set_copy(arena, a);
    for (uint32_t i = 0; i < a.word_count; i++)
        common.words[i] &= word_at(b, a.first_word + i);
    return common;
}

ColumnSet set_without(Arena *arena, ColumnSet set, ColumnSet removed) {
    ColumnSet rest = set_copy(arena, set);
    for (uint32_t i = 0; i < set.word_count; i++)
        rest.words[i] &= ~word_at(removed, set.first_word + i);
    return rest;
}

bool set_is_empty(ColumnSet set) {
    for (uint32_t i = 0; i < set.word_count; i++)
        if (set.words[i])
            return false;
    return true;
}

ColumnList set_list(Arena *arena, ColumnSet set) {
    ColumnList columns = {0};
    for (uint32_t i = 0; i < set.word_count; i++)
        for (uint64_t bits = set.words[i]; bits; bits &= bits - 1)
            LIST_PUSH(arena, columns, (set.first_word + i) * 64 + __builtin_ctzll(bits));
    return columns;
}

int32_t column_position(ColumnList columns, ColumnId column) {
    for (uint32_t i = 0; i < columns.count; i++)
        if (columns.items[i] == column)
            return (int32_t)i;
    return -1;
}
