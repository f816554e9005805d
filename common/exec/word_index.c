/* word_index.c: each loop first tries every word's home slot with no branch, so that cache misses overlap, and then
 * settles the few words that are left. */
#include "common/exec/word_index.h"

#include <glib.h>
#include <string.h>

#include "common/exec/keys.h"
#include "common/vector/gather.h"

enum {
    CACHED_SLOTS = 1 << 18,   /* that fit a core's own cache */
    SPARSEST_ARRAY = 128,     /* slots for each word, in an array that is cached */
    ARRAY_TO_TABLE_SLOTS = 8, /* an array may be this much larger than the hash table that it replaces */
    RUN_SAMPLE = 64,
};

static void clear_slots(WordIndex *index) {
    if (index->direct && index->count < index->slot_count / 16)
        for (size_t id = 1; id <= index->count; id++)
            index->slots[index->words.items[id]] = 0;
    else if (index->count)
        memset(index->slots, 0, index->slot_count * sizeof *index->slots);
}

static void free_slots(WordIndex *index) {
    buffer_free(index->slots, index->slot_capacity * sizeof *index->slots, index->budget);
}

static size_t table_slots(size_t words) {
    size_t sparse = (size_t)1 << bit_width(MAX(words, 4) * 4 - 1);
    return sparse <= CACHED_SLOTS ? sparse : MAX(sparse / 2, CACHED_SLOTS);
}

/* The slots must all be 0. An array has one more, for the words that are beyond it. */
static void shape_slots(WordIndex *index, size_t words) {
    size_t slots = table_slots(words);
    index->direct = index->highest < MAX(slots * ARRAY_TO_TABLE_SLOTS, MIN(words * SPARSEST_ARRAY, CACHED_SLOTS));
    index->slot_count = index->direct ? index->highest + 2 : slots;
    index->shift = 65 - bit_width(slots);
    if (index->slot_count <= index->slot_capacity)
        return;
    free_slots(index);
    index->slot_capacity = index->slot_count + (index->direct ? index->slot_count / 16 : 0);
    index->slots = g_new0(uint32_t, index->slot_capacity);
    budget_charge(index->budget, (int64_t)(index->slot_capacity * sizeof *index->slots));
}

void word_index_start(WordIndex *index, uint64_t highest, uint32_t expected) {
    clear_slots(index);
    index->count = 0;
    index->highest = highest;
    index->mostly_new = true;
    shape_slots(index, expected);
    BUFFER_RESERVE(index->words, 1, index->budget)[0] = 0;
}

void word_index_free(WordIndex *index) {
    free_slots(index);
    BUFFER_FREE(index->words, index->budget);
    *index = (WordIndex){.budget = index->budget};
}

size_t word_index_bytes(const WordIndex *index) {
    return index->slot_count * sizeof *index->slots + index->count * sizeof(uint64_t);
}

static void make_room(WordIndex *index, uint32_t more) {
    size_t most = (size_t)index->count + more;
    const uint64_t *words = BUFFER_RESERVE(index->words, most + 2, index->budget);
    if (index->direct || table_slots(most - most / 4) <= index->slot_count)
        return;
    clear_slots(index);
    shape_slots(index, index->slot_count < CACHED_SLOTS / 2 ? most * 2 : most);
    uint32_t *slots = index->slots;
    size_t mask = index->slot_count - 1;
    for (uint32_t id = 1; id <= index->count; id++) {
        size_t slot = index->direct ? words[id] : scramble(words[id]) >> index->shift;
        while (slots[slot])
            slot = (slot + 1) & mask;
        slots[slot] = id;
    }
}

/* Returns whether any word is missing. */
VECTORIZED static bool find_direct(const WordIndex *index, const uint64_t *words, size_t count,
                                   uint32_t *restrict ids) {
    const uint32_t *slots = index->slots;
    uint64_t beyond = index->highest + 1;
    uint32_t all = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        all |= ids[i] = slots[MIN(words[i], beyond)] - 1;
    return all >> 31;
}

/* Lists the rows that it leaves open: those whose home slot holds another word, or if `adding` none. */
static inline __attribute__((always_inline)) size_t try_home_slots(const WordIndex *index, const uint64_t *words,
                                                                   size_t count, bool adding, uint32_t *restrict ids,
                                                                   uint32_t *restrict open) {
    const uint32_t *slots = index->slots;
    const uint64_t *known = index->words.items;
    size_t shift = index->shift, left = 0;
    for (size_t i = 0; i < count; i++)
        ids[i] = slots[scramble(words[i]) >> shift] - 1;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = ids[i] + 1;
        bool other = known[id] != words[i];
        open[left] = (uint32_t)i;
        left += adding ? other | (id == 0) : other & (id != 0);
    }
    return left;
}

VECTORIZED static void find_hashed(const WordIndex *index, const uint64_t *words, size_t count, uint32_t *restrict ids,
                                   uint32_t *restrict open) {
    const uint32_t *slots = index->slots;
    const uint64_t *known = index->words.items;
    size_t left = try_home_slots(index, words, count, false, ids, open), mask = index->slot_count - 1;
    for (size_t step = 1, shift = index->shift; left; step++) {
        size_t still = 0;
        for (size_t i = 0; i < left; i++) {
            uint32_t row = open[i], id = slots[((scramble(words[row]) >> shift) + step) & mask];
            ids[row] = id - 1;
            open[still] = row;
            still += (known[id] != words[row]) & (id != 0);
        }
        left = still;
    }
}

/* Adds the listed rows, or the first `count`. `fresh` may be `rows`. */
static inline __attribute__((always_inline)) uint32_t insert(WordIndex *index, bool direct, const uint64_t *words,
                                                             const uint32_t *rows, size_t count, uint32_t *restrict ids,
                                                             uint32_t *fresh) {
    uint32_t *restrict slots = index->slots;
    uint64_t *restrict known = index->words.items;
    size_t first = index->count, total = first, mask = index->slot_count - 1, shift = index->shift;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows ? rows[i] : (uint32_t)i;
        uint64_t word = words[row], slot = direct ? word : scramble(word) >> shift;
        known[0] = word; /* so that an empty slot ends the search as a match does */
        while (!direct && known[slots[slot]] != word)
            slot = (slot + 1) & mask;
        uint32_t id = slots[slot], is_new = id == 0;
        fresh[total - first] = row;
        known[total + 1] = word;
        total += is_new;
        id |= (uint32_t)total & -is_new;
        slots[slot] = id;
        ids[row] = id - 1;
    }
    index->count = (uint32_t)total;
    return (uint32_t)(total - first);
}

VECTORIZED static uint32_t add_direct(WordIndex *index, const uint64_t *words, size_t count, uint32_t *ids,
                                      uint32_t *fresh) {
    if (index->mostly_new)
        return insert(index, true, words, NULL, count, ids, fresh);
    if (!find_direct(index, words, count, ids))
        return 0;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        fresh[left] = (uint32_t)i;
        left += ids[i] == NO_ID;
    }
    return insert(index, true, words, fresh, left, ids, fresh);
}

VECTORIZED static uint32_t add_hashed(WordIndex *index, const uint64_t *words, size_t count, uint32_t *ids,
                                      uint32_t *fresh) {
    if (index->mostly_new && index->slot_count <= CACHED_SLOTS / 2)
        return insert(index, false, words, NULL, count, ids, fresh);
    return insert(index, false, words, fresh, try_home_slots(index, words, count, true, ids, fresh), ids, fresh);
}

/* Words with each run of equal ones made one. */
typedef struct {
    uint32_t count;
    uint64_t *words;
    uint32_t *ends;    /* the row after each run; ends[-1] is 0 */
    uint32_t *numbers; /* each row's run */
    uint32_t *ids;
} Runs;

static bool has_runs(const uint64_t *words, uint32_t count) {
    uint32_t repeats = 0;
    for (size_t i = 0; count > RUN_SAMPLE && i < RUN_SAMPLE; i++)
        repeats += words[i] == words[i + 1];
    return repeats > RUN_SAMPLE / 2;
}

static Runs find_runs(const uint64_t *words, uint32_t count, Arena *scratch) {
    uint64_t *restrict distinct = RAW_ARRAY(scratch, uint64_t, count), previous = words[0];
    uint32_t *restrict ends = RAW_ARRAY(scratch, uint32_t, count + 1), *restrict numbers =
                                                                           RAW_ARRAY(scratch, uint32_t, count);
    size_t run = 0;
    *ends++ = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        run += words[i] != previous;
        previous = words[i];
        ends[run] = (uint32_t)i + 1;
        numbers[i] = (uint32_t)run;
    }
    for (size_t i = 0; i <= run; i++)
        distinct[i] = words[ends[i] - 1];
    return (Runs){(uint32_t)run + 1, distinct, ends, numbers, RAW_ARRAY(scratch, uint32_t, run + 1)};
}

uint32_t word_index_add(WordIndex *index, const uint64_t *words, uint32_t count, uint32_t *ids, uint32_t *fresh,
                        Arena *scratch) {
    make_room(index, count);
    uint32_t added;
    if (index->direct) {
        added = add_direct(index, words, count, ids, fresh);
    } else if (has_runs(words, count)) {
        Runs runs = find_runs(words, count, scratch);
        added = add_hashed(index, runs.words, runs.count, runs.ids, fresh);
        gather(ids, runs.ids, sizeof *ids, runs.numbers, count);
        for (size_t i = 0; i < added; i++)
            fresh[i] = (runs.ends - 1)[fresh[i]];
        count = runs.count;
    } else {
        added = add_hashed(index, words, count, ids, fresh);
    }
    index->mostly_new = added > count / 2;
    return added;
}

void word_index_find(const WordIndex *index, const uint64_t *words, uint32_t count, uint32_t *ids, Arena *scratch) {
    if (index->direct) {
        find_direct(index, words, count, ids);
    } else if (has_runs(words, count)) {
        Runs runs = find_runs(words, count, scratch);
        find_hashed(index, runs.words, runs.count, runs.ids, RAW_ARRAY(scratch, uint32_t, runs.count));
        gather(ids, runs.ids, sizeof *ids, runs.numbers, count);
    } else {
        find_hashed(index, words, count, ids, RAW_ARRAY(scratch, uint32_t, count));
    }
}
