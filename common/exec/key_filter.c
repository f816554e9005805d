/* key_filter.c: see key_filter.h. */
#include "common/exec/key_filter.h"

#include <string.h>

#include "common/exec/keys.h"

enum {
    KEYS_PER_BLOOM_WORD = 4,
    SMALL_BITMAP_BITS = 1 << 16,  /* costs nothing to clear */
    CACHED_BITMAP_BITS = 1 << 23, /* stays in a core's own cache */
    SHARED_BITMAP_BITS = 1 << 25,
};

static bool bitmap_pays(uint64_t span, uint64_t keys, bool shared) {
    if (span < SMALL_BITMAP_BITS || span / 64 < keys)
        return true;
    return shared ? span < SHARED_BITMAP_BITS && span / 65536 < keys : span < CACHED_BITMAP_BITS && span / 4096 < keys;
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
    uint32_t bits = MAX(bit_width(count / KEYS_PER_BLOOM_WORD), 6), shift = 64 - bits;
    uint64_t *bloom = NEW_ARRAY(arena, uint64_t, (size_t)1 << bits);
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = key_filter_hash(keys[i]);
        bloom[hash >> shift] |= key_filter_bloom_bits(hash);
    }
    filter->bloom = bloom;
    filter->bloom_shift = shift;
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
    if (bitmap_pays((uint64_t)filter->max - (uint64_t)filter->min, keys->count, shared))
        fill_bitmap(filter, arena, keys);
    else
        fill_bloom(filter, arena, keys->integers, keys->count);
    return filter;
}

VECTORIZED static void test_bitmap(KeyFilter filter, const int64_t *keys, size_t count, uint8_t *restrict passes) {
    for (size_t i = 0; i < count; i++)
        passes[i] = key_filter_bitmap_has(&filter, keys[i]);
}

VECTORIZED static void test_bloom(KeyFilter filter, const int64_t *keys, size_t count, uint8_t *restrict passes) {
    for (size_t i = 0; i < count; i++)
        passes[i] = key_filter_bloom_has(&filter, key_filter_hash(keys[i]));
}

/* A scan skips whole groups by the range. Testing it here too gives each value one verdict, wherever it is tested. */
VECTORIZED static void test_range(KeyFilter filter, const int64_t *keys, size_t count, uint8_t *restrict passes) {
    for (size_t i = 0; i < count; i++)
        passes[i] &= (keys[i] >= filter.min) & (keys[i] <= filter.max);
}

static void test_values(const KeyFilter *filter, const Vector *vector, uint8_t *restrict passes, Arena *scratch) {
    uint32_t count = vector->count;
    if (!filter->ranged) {
        test_bloom(*filter, (const int64_t *)keys_hash(scratch, &vector, 1, count), count, passes);
        return;
    }
    const Vector *narrow = key_narrowed(scratch, vector);
    if (filter->bitmap) {
        test_bitmap(*filter, narrow->integers, count, passes);
    } else {
        test_bloom(*filter, narrow->integers, count, passes);
        test_range(*filter, narrow->integers, count, passes);
    }
}

uint32_t key_filter_select(const KeyFilter *filter, const Vector *vector, const uint32_t *names, uint32_t *rows,
                           Arena *scratch) {
    size_t count = vector->count, kept = 0;
    uint8_t *restrict passes = arena_alloc(scratch, count), keeps_nulls = filter->keeps_nulls;
    test_values(filter, vector, passes, scratch);
    const uint8_t *nulls = vector->form == FORM_CONSTANT ? vector_flatten(scratch, vector)->nulls : vector->nulls;
    for (size_t i = 0; nulls && i < count; i++)
        passes[i] = nulls[i] ? keeps_nulls : passes[i];
    if (!names)
        return rows_flagged(passes, count, true, rows);
    for (size_t i = 0; i < count; i++) {
        rows[kept] = names[i];
        kept += passes[i];
    }
    return (uint32_t)kept;
}
