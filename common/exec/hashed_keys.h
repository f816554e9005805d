/* hashed_keys.h: numbers keys that do not pack into a word. Their hash stands in for them in a WordIndex, and each hit
 * is checked against the keys that were stored. Keys that fail the check try again under another hash. */
#pragma once
#include "common/exec/row_store.h"
#include "common/exec/word_index.h"

/* Where the key of each id is stored. */
typedef struct {
    const Vector *const *columns;
    uint32_t column_count;
    const uint32_t *rows; /* by id; NULL if an id is its row */
} StoredKeys;

/* Must store the listed rows' keys under the next ids, and return all stored keys. */
typedef StoredKeys StoreKeys(void *owner, const uint32_t *fresh, uint32_t count);

/* The keys of some rows, and hashes that are equal wherever the keys are. */
typedef struct {
    const Vector *const *columns;
    uint64_t *hashes; /* these are changed */
    uint32_t rows;
} HashedKeys;

/* An `impatient` call gives up, and returns false, if the hashes do not tell the keys apart. Some may then be added. */
bool hashed_keys_add(WordIndex *index, HashedKeys keys, bool impatient, StoreKeys *store, void *owner, uint32_t *ids,
                     Arena *scratch);

/* Gives each row's id, or NO_ID. */
void hashed_keys_find(const WordIndex *index, HashedKeys keys, StoredKeys stored, uint32_t *ids, Arena *scratch);

/* What keys try when their hash belongs to others. */
static inline uint64_t next_hash(uint64_t hash) { return hash + 0x9E3779B97F4A7C15U; }
