/* key_filter.h: the values of one key column of a join's build side, in a form that is quick to test.
 * It never rejects a value that is among the keys. It is immutable once built, so threads may share it. */
#pragma once
#include "common/segment/codes.h"
#include "common/vector/vector.h"

typedef struct {
    bool keeps_nulls; /* whether a NULL passes */
    bool ranged;      /* the keys are 64-bit integers: all lie in [min, max], and `key_filter_has` may be used */
    int64_t min, max;
    const uint64_t *bitmap; /* if ranged and dense: bit `key - min` is set for exactly the keys; a zero word follows */
    Bloom bloom;            /* otherwise */
    const uint64_t *sieve;  /* of a few integers, where that is a quick first test: bit `key % SIEVE_BITS` of each */
    uint32_t key_count;     /* with duplicates */
} KeyFilter;

/* Builds in `arena`. A `shared` filter serves many distributions, so a larger bitmap pays. */
const KeyFilter *key_filter_new(Arena *arena, const Vector *keys, bool keeps_nulls, bool shared);

/* Lists, in order, the rows of `vector` that may be keys, and returns how many there are. Row i is listed as
 * `names[i]`, or as i if `names` is NULL. `rows` has room for the whole vector, and may be `names`. */
uint32_t key_filter_select(const KeyFilter *filter, const Vector *vector, const uint32_t *names, uint32_t *rows,
                           Arena *scratch);

/* Among keys of one block the hash rises by KEY_HASH_FACTOR a step, so a scan can compute it from a stored code. */
static const uint32_t KEY_HASH_FACTOR = 0x9E3779B1;

static inline uint32_t key_block(int64_t key) { return (uint32_t)(((uint64_t)key + 0x80000000U) >> 32); }

static inline uint32_t key_filter_hash(int64_t key) {
    return (uint32_t)key * KEY_HASH_FACTOR + key_block(key) * 0xC2B2AE35U;
}

static inline bool key_filter_bitmap_has(const KeyFilter *filter, int64_t key) {
    uint64_t bit = MIN((uint64_t)key - (uint64_t)filter->min, (uint64_t)filter->max - (uint64_t)filter->min + 1);
    return filter->bitmap[bit / 64] >> (bit % 64) & 1;
}

/* For a ranged filter. */
static inline bool key_filter_has(const KeyFilter *filter, int64_t key) {
    return filter->bitmap ? key_filter_bitmap_has(filter, key) : bloom_has(filter->bloom, key_filter_hash(key));
}

/* A filter on one column of one worker's scan, and how it has done there. The join tests its rows again, so the scan
 * may skip a filter whenever it likes. */
typedef struct {
    const KeyFilter *filter; /* may change between distributions; NULL while there is none */
    uint32_t column;
    uint64_t tested, kept; /* rows; whoever applies the filter adds to both */
} ColumnFilter;

/* False once the filter has shown that it drops too few rows to be worth its cost. */
static inline bool column_filter_drops_enough(const ColumnFilter *use) {
    return use->tested < 16384 || use->kept < use->tested - use->tested / 4;
}

static inline bool column_filter_pays(const ColumnFilter *use) {
    return use->filter && column_filter_drops_enough(use);
}
