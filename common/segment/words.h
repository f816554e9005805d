/* words.h: compresses text by naming each word in a vocabulary. A word is a run of letters and digits with the spaces
 * and punctuation that follow it; bytes outside ASCII count as letters. One pass builds the vocabulary and the tokens,
 * and decoding is one 16-byte copy a word. */
#pragma once
#include "common/segment/segment.h"

enum {
    LONGEST_WORD = 15, /* bytes; a longer one is cut into pieces, all but the last of this size */
    TOKEN_BLOCK_ROWS = 16,
};

/* Writes the vocabulary and the tokens, or returns NULL if they would not be much smaller than the texts. */
uint8_t *words_encode(uint8_t *out, const Text *texts, uint32_t count, Arena *scratch);

Tokens take_tokens(ByteReader *reader, uint32_t rows);
bool words_are_sound(const Segment *segment);

/* The first token of each of some consecutive rows, and of one row more. */
const uint32_t *first_tokens(const Tokens *tokens, uint32_t first_row, uint32_t rows, Arena *arena);

/* Fills a text for each of `rows`. Those of consecutive rows lie one after another in `arena`. */
void words_decode(const Segment *segment, Rows rows, Arena *arena, Text *out);

static inline uint32_t first_token(const Tokens *tokens, size_t row) {
    return load_u32(tokens->anchors + row / TOKEN_BLOCK_ROWS * 4) + (uint32_t)code_at(tokens->starts, row);
}
