/* join_table.c: see join_table.h. */
#include "common/exec/join_table.h"

#include <string.h>

#include "common/base/turns.h"
#include "common/exec/keys.h"
#include "common/vector/gather.h"

typedef struct {
    JoinTable *table;
    uint32_t first; /* the row that the keys being added start at */
} Adding;

static bool choose_fields(JoinTable *table, uint64_t *highest) {
    KeyField *fields = BUFFER_RESERVE(table->fields, table->keys.column_count, table->budget);
    for (uint32_t i = 0; i < table->keys.column_count; i++) {
        const Vector *key = table->keys.columns[i];
        if (key->rep != REP_INT)
            return false;
        fields[i] = key->bounded ? (KeyField){key->min, (uint64_t)key->max - (uint64_t)key->min} : (KeyField){0};
        fields[i].nullable = key->nulls != NULL;
    }
    return key_fields_place(fields, table->keys.column_count, highest);
}

static StoredKeys store_fresh(void *owner, const uint32_t *fresh, uint32_t count) {
    Adding *adding = owner;
    JoinTable *table = adding->table;
    uint32_t *rows = table->first_rows.items, id = table->index.count - count;
    for (size_t i = 0; i < count; i++, id++) {
        rows[id] = adding->first + fresh[i];
        table->unique &= rows[id] == id;
    }
    return table->keys;
}

static void add_rows(JoinTable *table, uint32_t first, uint32_t count, Arena *scratch) {
    uint32_t key_count = table->keys.column_count, *ids = table->ids.items + first;
    const Vector **keys = RAW_ARRAY(scratch, const Vector *, key_count);
    for (uint32_t i = 0; i < key_count; i++)
        keys[i] = vector_slice(scratch, table->keys.columns[i], first, count);
    if (table->hashed)
        hashed_keys_add(&table->index, (HashedKeys){keys, keys_hash(scratch, keys, key_count, count), count}, false,
                        store_fresh, &(Adding){table, first}, ids, scratch);
    else
        word_index_add(&table->index, keys_pack(scratch, table->fields.items, keys, key_count, count), count, ids,
                       RAW_ARRAY(scratch, uint32_t, count), scratch);
}

/* A counting sort of the rows by id. */
static void list_rows(JoinTable *table, uint32_t rows) {
    size_t id_count = table->index.count;
    const uint32_t *ids = table->ids.items;
    uint32_t *restrict starts = BUFFER_RESERVE(table->starts, id_count + 1, table->budget);
    uint32_t *restrict listed = BUFFER_RESERVE(table->listed, (size_t)rows + JOIN_LIST_SLACK, table->budget);
    memset(starts, 0, (id_count + 1) * sizeof *starts);
    memset(listed + rows, 0, JOIN_LIST_SLACK * sizeof *listed);
    for (size_t row = 0; row < rows; row++)
        starts[ids[row]]++;
    for (size_t id = 1; id <= id_count; id++)
        starts[id] += starts[id - 1];
    for (uint32_t row = rows; row-- > 0;)
        listed[--starts[ids[row]]] = row;
}

void join_table_build(JoinTable *table, const Vector *const *keys, uint32_t key_count, uint32_t rows, bool lists,
                      Arena *scratch) {
    uint64_t highest;
    table->keys = (StoredKeys){keys, key_count};
    table->hashed = !choose_fields(table, &highest);
    if (table->hashed)
        table->keys.rows = BUFFER_RESERVE(table->first_rows, rows, table->budget);
    table->index.budget = table->budget;
    word_index_start(&table->index, table->hashed ? ANY_WORD : highest, rows);
    BUFFER_RESERVE(table->ids, rows, table->budget);
    table->unique = true;
    for (uint32_t first = 0; first < rows; first += BATCH_ROWS) {
        turn_share();
        arena_reset(scratch);
        add_rows(table, first, MIN(rows - first, BATCH_ROWS), scratch);
    }
    table->unique &= table->index.count == rows;
    if (table->unique)
        table->keys.rows = NULL;
    else if (lists)
        list_rows(table, rows);
}

void join_table_release(JoinTable *table) {
    BUFFER_FREE(table->ids, table->budget);
    BUFFER_FREE(table->starts, table->budget);
    BUFFER_FREE(table->listed, table->budget);
    BUFFER_FREE(table->fields, table->budget);
    BUFFER_FREE(table->first_rows, table->budget);
    word_index_free(&table->index);
    *table = (JoinTable){.budget = table->budget};
}

static void find_packed(const JoinTable *table, const Vector *const *keys, uint32_t rows, uint32_t *ids,
                        Arena *scratch) {
    uint32_t key_count = table->keys.column_count;
    const Vector **narrow = RAW_ARRAY(scratch, const Vector *, key_count);
    for (uint32_t i = 0; i < key_count; i++)
        narrow[i] = key_narrowed(scratch, keys[i]);
    uint64_t *words = keys_pack(scratch, table->fields.items, narrow, key_count, rows);
    for (uint32_t i = 0; i < key_count; i++) /* a value too wide for the table must not find NULL */
        for (uint32_t row = 0; keys[i]->rep == REP_WIDE && row < rows; row++)
            if (vector_is_null(narrow[i], row) && !vector_is_null(keys[i], row))
                words[row] = NO_WORD;
    word_index_find(&table->index, words, rows, ids, scratch);
}

uint32_t *join_table_find(const JoinTable *table, const Vector *const *keys, uint32_t rows, Arena *scratch) {
    uint32_t *ids = RAW_ARRAY(scratch, uint32_t, rows);
    const Vector *only = table->keys.column_count == 1 ? keys[0] : NULL;
    if (only && only->form == FORM_DICTIONARY && !only->nulls && only->dictionary->count < rows)
        gather(ids, join_table_find(table, &only->dictionary, only->dictionary->count, scratch), sizeof *ids,
               only->codes, rows);
    else if (table->hashed)
        hashed_keys_find(&table->index,
                         (HashedKeys){keys, keys_hash(scratch, keys, table->keys.column_count, rows), rows},
                         table->keys, ids, scratch);
    else
        find_packed(table, keys, rows, ids, scratch);
    return ids;
}
