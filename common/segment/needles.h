/* needles.h: finds, without decoding them, the rows of a WORDS segment that may match a LIKE pattern or equal a text.
 * A needle is a run of ASCII letters and digits that every match must hold. Such a run never spans two words, so it is
 * sought once in the vocabulary, and then the rows are those with a token that names one of the words found. */
#pragma once
#include "common/segment/segment.h"

enum { MOST_NEEDLES = 3 };

typedef struct {
    uint32_t count;
    Text texts[MOST_NEEDLES];    /* longest first */
    CodeSet words[MOST_NEEDLES]; /* those of the latest segment that may hold each */
    uint64_t *bits;
    size_t capacity; /* in words of 64 bits */
} Needles;

/* They borrow `text`, which is a pattern with no escape character if `is_pattern`. There may be none. */
Needles needles_of(Text text, bool is_pattern);

/* Prepares for a segment. `arena` lasts as long as the needles. */
void needles_find_words(Needles *needles, const Segment *segment, Arena *arena, Arena *scratch);

/* Those of `rows`, which are in order, that may hold every needle under some collation. */
Rows needles_select(const Needles *needles, const Segment *segment, Rows rows, Arena *scratch);
