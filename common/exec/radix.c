/* radix.c: most significant digit first, starting at the highest bit that differs, with about a bucket for each word.
 * One pass of insertion then finishes all the small buckets. */
#include "common/exec/radix.h"

#include <string.h>

#include "common/exec/keys.h"

enum { MOST_DIGIT_BITS = 11, SMALL_BUCKET = 20 };

/* `to` may be `from`. */
static void insertion_sort(uint64_t *to, const uint64_t *from, size_t count) {
    uint64_t greatest = to[0] = from[0];
    for (size_t i = 1; i < count; i++) {
        /* The first step is taken without a branch, as it is the one that cannot be foreseen. */
        uint64_t word = MIN(from[i], greatest);
        greatest = MAX(from[i], greatest);
        size_t at = i - 1;
        for (; at && to[at - 1] > word; at--)
            to[at] = to[at - 1];
        to[at] = word;
    }
    to[count - 1] = greatest;
}

VECTORIZED static uint64_t differing_bits(const uint64_t *words, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= words[i] ^ words[0];
    return bits;
}

static void sort_words(uint64_t *words, uint64_t *spare, size_t count, uint32_t low_bits) {
    uint32_t top = bit_width(differing_bits(words, count));
    if (top <= low_bits)
        return;
    uint32_t bits = MIN(MIN(top - low_bits, bit_width(count)), MOST_DIGIT_BITS), shift = top - bits;
    size_t buckets = (size_t)1 << bits, mask = buckets - 1;
    uint32_t ends[1 << MOST_DIGIT_BITS], largest = 0;
    memset(ends, 0, buckets * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[words[i] >> shift & mask]++;
    for (uint32_t bucket = 0, start = 0; bucket < buckets; bucket++) {
        uint32_t size = ends[bucket];
        largest = MAX(largest, size);
        ends[bucket] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        spare[ends[words[i] >> shift & mask]++] = words[i];
    for (size_t bucket = 0, start = 0; largest > SMALL_BUCKET && shift > low_bits && bucket < buckets;
         start = ends[bucket++])
        if (ends[bucket] - start > SMALL_BUCKET)
            sort_words(spare + start, words, ends[bucket] - start, low_bits);
    insertion_sort(words, spare, count);
}

void radix_sort(uint64_t *words, uint64_t *spare, size_t count, uint32_t low_bits) {
    size_t ordered = 1;
    while (ordered < count && words[ordered - 1] <= words[ordered])
        ordered++;
    if (ordered >= count)
        return;
    if (count <= SMALL_BUCKET)
        insertion_sort(words, words, count);
    else
        sort_words(words, spare, count, low_bits);
}
