/* needles.c: see needles.h. */
#include "common/segment/needles.h"

#include <glib.h>

#include "common/segment/words.h"
#include "common/types/character.h"

enum {
    SHORTEST_NEEDLE = 3,
    MOST_MASKED_TOKENS = 56, /* what one load of a mask is sure to hold */
    DENSE_SPACING = 12,      /* where listed rows are closer than this, all tokens between them are tested */
};

static void add_needle(Needles *needles, Text text) {
    if (text.size < SHORTEST_NEEDLE)
        return;
    for (uint32_t i = 0; i < needles->count; i++) {
        if (text.size > needles->texts[i].size) {
            Text shorter = needles->texts[i];
            needles->texts[i] = text;
            text = shorter;
        }
    }
    if (needles->count < MOST_NEEDLES)
        needles->texts[needles->count++] = text;
}

Needles needles_of(Text text, bool is_pattern) {
    Needles needles = {0};
    const char *bracket = is_pattern ? memchr(text.data, '[', text.size) : NULL;
    size_t size = bracket ? (size_t)(bracket - text.data) : text.size;
    for (size_t start = 0, at = 0; at <= size; at++) {
        if (at == size || !(ascii_is_letter(text.data[at]) || ascii_is_digit(text.data[at]))) {
            add_needle(&needles, (Text){text.data + start, at - start});
            start = at + 1;
        }
    }
    return needles;
}

static void set_bit(uint64_t *bits, size_t bit) { bits[bit / 64] |= (uint64_t)1 << bit % 64; }

/* The word that holds a byte of the vocabulary, which is `word` or a later one. */
static uint32_t word_holding(const TextList *words, uint32_t word, size_t byte) {
    for (uint32_t left = words->count - word; left > 1; left -= left / 2)
        word += code_at(words->offsets, word + left / 2) <= byte ? left / 2 : 0;
    return word;
}

static uint64_t *bytes_among(const char *bytes, size_t size, const uint64_t wanted[4], Arena *scratch) {
    uint64_t *mask = RAW_ARRAY(scratch, uint64_t, mask_words(size));
    code_kernels()->test_set((Codes){(const uint8_t *)bytes, 1}, (uint32_t)size, &(CodeSet){{0, 255}, wanted}, mask);
    return mask;
}

static uint64_t *bytes_like(const char *bytes, size_t size, char letter, Arena *scratch) {
    uint64_t wanted[4] = {0};
    set_bit(wanted, (uint8_t)ascii_lower(letter));
    set_bit(wanted, (uint8_t)ascii_upper(letter));
    return bytes_among(bytes, size, wanted, scratch);
}

/* A needle may go on in the next piece of a word that was cut, and a collation may take é for e. */
static void mark_doubtful_words(const TextList *words, size_t size, uint64_t *bits, Arena *scratch) {
    const uint64_t *foreign = bytes_among(words->bytes, size, (uint64_t[]){0, 0, UINT64_MAX, UINT64_MAX}, scratch);
    for (uint32_t i = 0, word = 0; i < mask_words(size); i++)
        for (uint64_t left = foreign[i]; left; left &= left - 1)
            set_bit(bits, word = word_holding(words, word, i * 64 + __builtin_ctzll(left)));
    uint64_t *cut = RAW_ARRAY(scratch, uint64_t, mask_words(words->count));
    code_kernels()->test_difference(codes_after(words->offsets, 1), words->offsets, words->count,
                                    (CodeRange){LONGEST_WORD, 0}, cut);
    for (size_t i = 0; i < mask_words(words->count); i++)
        bits[i] |= cut[i];
}

static void mark_words_with(const TextList *words, size_t size, Text needle, uint64_t *bits, Arena *scratch) {
    if (needle.size > size)
        return;
    size_t places = size - needle.size + 1;
    const uint64_t *firsts = bytes_like(words->bytes, places, needle.data[0], scratch);
    const uint64_t *lasts = bytes_like(words->bytes + needle.size - 1, places, needle.data[needle.size - 1], scratch);
    for (uint32_t i = 0, word = 0; i < mask_words(places); i++) {
        for (uint64_t left = firsts[i] & lasts[i]; left; left &= left - 1) {
            size_t at = i * 64 + __builtin_ctzll(left);
            if (g_ascii_strncasecmp(words->bytes + at, needle.data, needle.size) == 0)
                set_bit(bits, word = word_holding(words, word, at));
        }
    }
}

void needles_find_words(Needles *needles, const Segment *segment, Arena *arena, Arena *scratch) {
    const TextList *words = &segment->texts;
    size_t size = code_at(words->offsets, words->count), length = mask_words(words->count);
    if (length * needles->count > needles->capacity) {
        needles->capacity = 2 * length * needles->count;
        needles->bits = RAW_ARRAY(arena, uint64_t, needles->capacity);
    }
    uint64_t *doubtful = NEW_ARRAY(scratch, uint64_t, length);
    mark_doubtful_words(words, size, doubtful, scratch);
    for (uint32_t i = 0; i < needles->count; i++) {
        uint64_t *bits = memcpy(needles->bits + i * length, doubtful, length * sizeof *bits);
        mark_words_with(words, size, needles->texts[i], bits, scratch);
        needles->words[i] = (CodeSet){{0, words->count - 1}, bits};
    }
}

VECTORIZED static uint32_t select_dense(Tokens tokens, const CodeSet *words, Rows rows, uint32_t *out, Arena *scratch) {
    uint32_t first_row = rows_at(rows, 0), spanned = rows_at(rows, rows.count - 1) - first_row + 1, count = 0;
    const uint32_t *firsts = first_tokens(&tokens, first_row, spanned, scratch);
    uint32_t first = firsts[0], total = firsts[spanned] - first;
    uint64_t *found = RAW_ARRAY(scratch, uint64_t, mask_words(total) + 1);
    found[mask_words(total)] = 0;
    code_kernels()->test_set(codes_after(tokens.words, first), total, words, found);
    for (size_t i = 0; i < rows.count; i++) {
        uint32_t row = rows_at(rows, i), start = firsts[row - first_row] - first;
        uint32_t size = firsts[row - first_row + 1] - firsts[row - first_row];
        uint64_t bits = load_u64((const char *)found + start / 8) >> start % 8 | (uint64_t)1 << MOST_MASKED_TOKENS;
        out[count] = row;
        count += (uint32_t)__builtin_ctzll(bits) < size;
    }
    return count;
}

VECTORIZED static uint32_t select_sparse(Tokens tokens, const uint64_t *words, Rows rows, uint32_t *out) {
    uint32_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        uint32_t row = rows_at(rows, i);
        uint64_t found = 0;
        for (size_t token = first_token(&tokens, row), end = first_token(&tokens, row + 1); token < end; token++) {
            uint64_t word = code_at(tokens.words, token);
            found |= words[word / 64] >> word % 64;
        }
        out[count] = row;
        count += found & 1;
    }
    return count;
}

Rows needles_select(const Needles *needles, const Segment *segment, Rows rows, Arena *scratch) {
    uint32_t *out = RAW_ARRAY(scratch, uint32_t, rows.count);
    for (uint32_t i = 0; i < needles->count && rows.count; i++) {
        bool dense = rows_at(rows, rows.count - 1) - rows_at(rows, 0) < rows.count * DENSE_SPACING;
        uint32_t count = dense ? select_dense(segment->tokens, &needles->words[i], rows, out, scratch)
                               : select_sparse(segment->tokens, needles->words[i].bits, rows, out);
        rows = (Rows){out, 0, count};
    }
    return rows;
}
