/* group_table.h: numbers the distinct keys of a stream of rows from 0, and keeps the first row of each.
 * Integers, and text with few values, are packed into one word whose fields widen as the values ask. What it learns
 * about its keys lasts from run to run. */
#pragma once
#include "common/exec/hashed_keys.h"
#include "common/exec/packing.h"

typedef struct TextCodes TextCodes;

/* Its user may read `keys`, where a group's id is its row, and `index.direct`. */
typedef struct {
    RowStore keys;
    WordIndex index;
    bool hashed;           /* the keys have stopped fitting a word */
    bool has_fields;       /* some rows have been seen */
    KeyField *fields;      /* for each key */
    TextCodes **codes;     /* for each text key */
    uint32_t hashed_texts; /* how many of the text keys go into the hash */
    uint64_t highest;
    uint32_t expected; /* groups, going by the last run */
    Arena *arena;
} GroupTable;

GroupTable group_table_new(Arena *arena, const Type *types, uint32_t key_count);

/* Both empty it. Resetting keeps its memory. */
void group_table_reset(GroupTable *table);
void group_table_release(GroupTable *table);

size_t group_table_bytes(const GroupTable *table);

/* Each returns the rows' ids in `scratch`. Finding gives NO_ID where adding makes a group. */
uint32_t *group_table_add(GroupTable *table, const Vector *const *keys, uint32_t rows, Arena *scratch);
uint32_t *group_table_find(GroupTable *table, const Vector *const *keys, uint32_t rows, Arena *scratch);
