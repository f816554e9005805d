/* word_index.h: numbers distinct 64-bit words from 0, in the order that they first come.
 * It is a plain array while the words are known to be small, and otherwise a hash table. */
#pragma once
#include "common/base/arena.h"
#include "common/vector/buffer.h"

#define NO_ID UINT32_MAX
#define ANY_WORD UINT64_MAX

/* `(WordIndex){.budget = b}` is ready for word_index_start. */
typedef struct {
    uint32_t count;
    bool direct;
    bool mostly_new;  /* the last words that were added */
    uint64_t highest; /* no word above it is added */
    uint32_t shift, id_mask;
    size_t slot_count, slot_capacity;
    uint32_t *slots; /* an id plus 1, or 0. A hash table has some bits of the hash above `id_mask`. */
    void *slot_memory;
    BUFFER(uint64_t) words; /* by id plus 1 */
    Budget *budget;
} WordIndex;

/* Empties it, and makes room for about `expected` words that are at most `highest`. */
void word_index_start(WordIndex *index, uint64_t highest, uint32_t expected);
void word_index_free(WordIndex *index);
size_t word_index_bytes(const WordIndex *index);

/* Gives each word's id. Lists in `fresh` the rows that brought a new word, and returns how many there are. */
uint32_t word_index_add(WordIndex *index, const uint64_t *words, uint32_t count, uint32_t *ids, uint32_t *fresh,
                        Arena *scratch);

/* Gives each word's id, or NO_ID. Threads may call it together. */
void word_index_find(const WordIndex *index, const uint64_t *words, uint32_t count, uint32_t *ids, Arena *scratch);
