/* radix.c: most significant digit first, starting at the highest bit that differs, until buckets are small. */
#include "common/exec/radix.h"

#include <string.h>

#include "common/base/turns.h"
#include "common/exec/keys.h"

enum { MOST_DIGIT_BITS = 11, USUAL_BUCKET_BITS = 4, SMALL_BUCKET = 48 };

/* Counts the words below each, many at once. That is more work than insertion, but has no branch to guess wrong. */
static inline __attribute__((always_inline)) void sort_by_rank(uint64_t *restrict to, const uint64_t *from,
                                                               size_t count) {
    typedef int64_t Lanes __attribute__((vector_size(32), aligned(8)));
    enum { VECTORS = RADIX_SLACK / 4 };
    for (size_t first = 0; first < count; first += RADIX_SLACK) {
        Lanes own[VECTORS], ranks[VECTORS] = {0};
        for (size_t v = 0; v < VECTORS; v++)
            own[v] = ((const Lanes *)(from + first))[v] ^ INT64_MIN;
        for (size_t i = 0; i < count; i++) {
            Lanes other = ((Lanes){0} + (int64_t)from[i]) ^ INT64_MIN;
            for (size_t v = 0; v < VECTORS; v++)
                ranks[v] -= own[v] > other;
        }
        int64_t places[RADIX_SLACK];
        memcpy(places, ranks, sizeof places);
        for (size_t i = 0; i < MIN(count - first, (size_t)RADIX_SLACK); i++)
            to[places[i]] = from[first + i];
    }
}

static inline uint64_t differing_bits(const uint64_t *words, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= words[i] ^ words[0];
    return bits;
}

/* Sorts `words`, and leaves them there or in `spare`. */
VECTORIZED static void sort_words(uint64_t *words, uint64_t *spare, size_t count, uint32_t low_bits, bool in_spare) {
    uint32_t top = count > SMALL_BUCKET ? bit_width(differing_bits(words, count)) : 0;
    if (top <= low_bits) {
        bool small = count <= SMALL_BUCKET;
        if (small)
            sort_by_rank(spare, words, count);
        if (small != in_spare)
            memcpy(in_spare ? spare : words, in_spare ? words : spare, count * sizeof *words);
        return;
    }
    uint32_t bits = MIN(MIN(top - low_bits, bit_width(count) + 1 - USUAL_BUCKET_BITS), MOST_DIGIT_BITS),
             shift = top - bits;
    turn_share();
    size_t buckets = (size_t)1 << bits, mask = buckets - 1;
    uint32_t ends[1 << MOST_DIGIT_BITS];
    memset(ends, 0, buckets * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[words[i] >> shift & mask]++;
    for (uint32_t bucket = 0, start = 0; bucket < buckets; bucket++) {
        uint32_t size = ends[bucket];
        ends[bucket] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        spare[ends[words[i] >> shift & mask]++] = words[i];
    if (shift == low_bits && !in_spare)
        memcpy(words, spare, count * sizeof *words);
    for (size_t bucket = 0, start = 0; shift > low_bits && bucket < buckets; start = ends[bucket++]) {
        size_t size = ends[bucket] - start;
        if (size <= SMALL_BUCKET && !in_spare)
            sort_by_rank(words + start, spare + start, size);
        else if (size > 1)
            sort_words(spare + start, words + start, size, low_bits, !in_spare);
    }
}

void radix_sort(uint64_t *words, uint64_t *spare, size_t count, uint32_t low_bits) {
    size_t ordered = 1;
    while (ordered < count && words[ordered - 1] <= words[ordered])
        ordered++;
    if (ordered < count)
        sort_words(words, spare, count, low_bits, false);
}
