/* keys.h: hashing, equality and order of key columns, as SQL has them. NULL equals NULL here, and sorts first. */
#pragma once
#include "common/types/calendar.h"
#include "common/vector/gather.h"
#include "common/vector/vector.h"

/* Spreads a word over all 64 bits. Unrelated to the distribution hash, which all keys of a distribution share. */
static inline uint64_t scramble(uint64_t word) {
    word *= 0xBF58476D1CE4E5B9U;
    return (word ^ word >> 32) * 0xA0761D6478BD642FU;
}

/* A hash for each row, in `arena`. Equal keys hash alike in every form and representation. */
uint64_t *keys_hash(Arena *arena, const Vector *const *keys, uint32_t key_count, uint32_t rows);

/* Sets `differs[i]` where row `a_rows[i]` of `a` is not equal to row `b_rows[i]` of `b`, and leaves the rest alone. */
void keys_mark_unequal(const Vector *a, const uint32_t *a_rows, const Vector *b, const uint32_t *b_rows, uint32_t count,
                       uint8_t *differs);

/* Negative, 0 or positive. */
int key_compare(const Vector *a, uint32_t a_row, const Vector *b, uint32_t b_row);

enum { SIDE_BELOW, SIDE_EQUAL, SIDE_ABOVE };

/* Which side of one row of `limits` each row of `key` lies on, in `arena`. */
uint8_t *key_sides(Arena *arena, const Vector *key, const Vector *limits, uint32_t limit_row);

/* The flat vector with bounds, if its representation is REP_INT. If all rows are NULL, min may be above max. */
const Vector *key_bounded(Arena *arena, const Vector *key);

/* A wide decimal as REP_INT, with NULL for the values that do not fit. */
const Vector *key_narrowed(Arena *arena, const Vector *key);

/* What comparisons see of a row of a flat vector of integers or wide values. */
static inline Int128 key_wide(const Vector *key, uint32_t row) {
    if (key->rep == REP_INT)
        return key->integers[row];
    return key->type.id == TYPE_DATETIMEOFFSET ? offset_time_utc(key->wides[row]) : key->wides[row];
}

static inline Text key_text(const Vector *key, uint32_t row) {
    return key->form == FORM_DICTIONARY ? key->dictionary->texts[key->codes[row]]
                                        : key->texts[key->form == FORM_FLAT ? row : 0];
}

/* 0, 1, 2 and so on. */
uint32_t *rows_in_order(Arena *arena, uint32_t count);

static inline uint32_t bit_width(uint64_t value) { return value ? 64 - (uint32_t)__builtin_clzll(value) : 0; }
