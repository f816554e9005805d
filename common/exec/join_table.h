/* join_table.h: finds the rows of a join's build side by key. A key has an id, and an id has a list of rows. */
#pragma once
#include "common/exec/hashed_keys.h"
#include "common/exec/packing.h"

enum { JOIN_LIST_SLACK = 8 }; /* elements that may be read past the end of `listed` */

/* `(JoinTable){.budget = b}` is empty. Threads may share a built one. */
typedef struct {
    bool unique;             /* an id is its key's only row, and the three arrays are not set */
    BUFFER(uint32_t) ids;    /* by row */
    BUFFER(uint32_t) starts; /* by id, and one more: where its rows are in `listed` */
    BUFFER(uint32_t) listed;
    WordIndex index;
    BUFFER(KeyField) fields;
    bool hashed;
    BUFFER(uint32_t) first_rows; /* by id, if hashed */
    StoredKeys keys;
    Budget *budget;
} JoinTable;

/* `keys` are a store's vectors, and must last. Without `lists`, `starts` and `listed` are not set. Resets `scratch`. */
void join_table_build(JoinTable *table, const Vector *const *keys, uint32_t key_count, uint32_t rows, bool lists,
                      Arena *scratch);
void join_table_release(JoinTable *table);

/* Each row's id, or NO_ID, in `scratch`. NULL finds NULL. */
uint32_t *join_table_find(const JoinTable *table, const Vector *const *keys, uint32_t rows, Arena *scratch);
