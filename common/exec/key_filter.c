/* key_filter.c: see key_filter.h. */
#include "common/exec/key_filter.h"

#include <string.h>

#include "common/exec/keys.h"

enum {
    KEYS_PER_BLOOM_WORD = 2,
    MOST_SIEVED_KEYS = SIEVE_BITS / 8,
    SMALL_BITS = 1 << 18, /* stays in the first-level cache, and costs nothing to clear */
    SHARED_BITMAP_BITS = 1 << 25,
};

static bool bitmap_pays(uint64_t span, uint64_t keys, bool shared) {
    uint64_t bits_per_key = shared && span < SHARED_BITMAP_BITS ? 1024 : 128;
    return span < SMALL_BITS || (span < INT32_MAX && span / bits_per_key < keys);
}

static void fill_bitmap(KeyFilter *filter, Arena *arena, const Vector *keys) {
    uint64_t min = (uint64_t)filter->min, *bitmap = NEW_ARRAY(arena, uint64_t, ((uint64_t)filter->max - min) / 64 + 2);
    const int64_t *values = keys->integers;
    const uint8_t *nulls = keys->nulls;
    for (size_t i = 0, count = keys->count; i < count; i++) {
        uint64_t bit = (uint64_t)values[i] - min;
        if (!nulls || !nulls[i])
            bitmap[bit / 64] |= (uint64_t)1 << bit % 64;
    }
    filter->bitmap = bitmap;
}

/* The hashes of NULL rows go in too, which can only let a few more rows pass. */
static void fill_bloom(KeyFilter *filter, Arena *arena, const int64_t *keys, uint32_t count) {
    uint32_t roomy = MIN((uint64_t)count * 2 + 1, SMALL_BITS / 64);
    uint32_t bits = MAX(bit_width(MAX(count / KEYS_PER_BLOOM_WORD, roomy - 1)), 6), shift = 32 - bits;
    uint32_t *words = NEW_ARRAY(arena, uint32_t, (size_t)1 << bits);
    for (size_t i = 0; i < count; i++) {
        uint32_t hash = key_filter_hash(keys[i]);
        words[hash >> shift] |= bloom_bits(hash);
    }
    filter->bloom = (Bloom){words, shift};
}

static void fill_sieve(KeyFilter *filter, Arena *arena, const Vector *keys) {
    uint64_t *sieve = NEW_ARRAY(arena, uint64_t, SIEVE_BITS / 64);
    for (size_t i = 0; i < keys->count; i++) {
        uint64_t bit = (uint64_t)keys->integers[i] % SIEVE_BITS;
        sieve[bit / 64] |= (uint64_t)1 << bit % 64;
    }
    filter->sieve = sieve;
}

const KeyFilter *key_filter_new(Arena *arena, const Vector *keys, bool keeps_nulls, bool shared) {
    KeyFilter *filter = NEW(arena, KeyFilter);
    *filter = (KeyFilter){.keeps_nulls = keeps_nulls, .ranged = keys->rep == REP_INT, .key_count = keys->count};
    if (!filter->ranged) {
        SCOPED_ARENA(scratch);
        fill_bloom(filter, arena, (const int64_t *)keys_hash(&scratch, &keys, 1, keys->count), keys->count);
        return filter;
    }
    keys = key_bounded(arena, keys);
    filter->min = keys->bounded ? keys->min : 0;
    filter->max = keys->bounded ? keys->max : 0;
    if (code_kernels()->sieves_quickly && keys->count <= MOST_SIEVED_KEYS &&
        (uint64_t)filter->max - (uint64_t)filter->min >= SIEVE_BITS)
        fill_sieve(filter, arena, keys);
    if (bitmap_pays((uint64_t)filter->max - (uint64_t)filter->min, keys->count, shared))
        fill_bitmap(filter, arena, keys);
    else
        fill_bloom(filter, arena, keys->integers, keys->count);
    return filter;
}

VECTORIZED static void hash_keys(const int64_t *keys, size_t count, uint32_t *restrict hashes) {
    for (size_t i = 0; i < count; i++)
        hashes[i] = key_filter_hash(keys[i]);
}

/* A key outside the bitmap gets the first bit past it. */
VECTORIZED static void find_bits(const int64_t *keys, size_t count, uint64_t min, uint64_t span,
                                 uint32_t *restrict bits) {
    for (size_t i = 0; i < count; i++)
        bits[i] = (uint32_t)MIN((uint64_t)keys[i] - min, span + 1);
}

static void test_values(const KeyFilter *filter, const Vector *vector, uint64_t *mask, Arena *scratch) {
    uint32_t count = vector->count, *numbers = arena_alloc(scratch, count * sizeof *numbers + READ_SLACK);
    const int64_t *keys = filter->ranged ? key_narrowed(scratch, vector)->integers
                                         : (const int64_t *)keys_hash(scratch, &vector, 1, count);
    Codes codes = {(const uint8_t *)numbers, sizeof *numbers};
    if (filter->bitmap) {
        uint64_t span = (uint64_t)filter->max - (uint64_t)filter->min;
        find_bits(keys, count, (uint64_t)filter->min, span, numbers);
        code_kernels()->test_set(codes, count, &(CodeSet){{0, (uint32_t)span}, filter->bitmap}, mask);
    } else {
        hash_keys(keys, count, numbers);
        code_kernels()->test_bloom(codes, count, &(CodeBloom){filter->bloom, 1, 0}, mask);
    }
}

uint32_t key_filter_select(const KeyFilter *filter, const Vector *vector, const uint32_t *names, uint32_t *rows,
                           Arena *scratch) {
    uint32_t count = vector->count, *kept = RAW_ARRAY(scratch, uint32_t, count + 8);
    uint64_t *mask = RAW_ARRAY(scratch, uint64_t, mask_words(count));
    test_values(filter, vector, mask, scratch);
    const uint8_t *nulls = vector->form == FORM_CONSTANT ? vector_flatten(scratch, vector)->nulls : vector->nulls;
    for (size_t i = 0; nulls && i < count; i++) {
        uint64_t null = (uint64_t)nulls[i] << i % 64;
        mask[i / 64] = filter->keeps_nulls ? mask[i / 64] | null : mask[i / 64] & ~null;
    }
    count = code_kernels()->select(mask, (Rows){names, 0, count}, kept);
    memcpy(rows, kept, count * sizeof *rows);
    return count;
}
