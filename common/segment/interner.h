/* interner.h: numbers texts by their bytes, in order of first sight, up to a limit. It borrows the texts. */
#pragma once
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/base/arena.h"
#include "common/segment/bytes.h"

enum { INTERNER_FULL = UINT16_MAX };

typedef struct {
    uint64_t head, tail; /* with the size, all there is to a text of up to 16 bytes */
} TextEnds;

typedef struct {
    uint32_t count, limit, shift;
    uint16_t *slots;
    Text *texts;
    TextEnds *ends;
} Interner;

/* `limit` is below INTERNER_FULL. */
static inline Interner interner_new(Arena *arena, uint32_t limit) {
    uint32_t bits = 34 - __builtin_clz(limit | 1);
    size_t size = sizeof(uint16_t) << bits;
    return (Interner){0,
                      limit,
                      64 - bits,
                      memset(arena_alloc(arena, size), 0xFF, size),
                      RAW_ARRAY(arena, Text, limit),
                      RAW_ARRAY(arena, TextEnds, limit)};
}

static inline TextEnds text_ends(Text text) {
    const uint8_t *at = (const uint8_t *)text.data;
    if (text.size >= 8)
        return (TextEnds){load_u64(at), load_u64(at + text.size - 8)};
    if (text.size >= 4)
        return (TextEnds){load_u32(at), load_u32(at + text.size - 4)};
    return (TextEnds){text.size ? at[0] | at[text.size / 2] << 8 | at[text.size - 1] << 16 : 0, 0};
}

/* Its high bits are the good ones. */
static inline uint64_t text_ends_hash(TextEnds ends) {
    Uint128 product = (Uint128)(ends.head ^ 0x9E3779B97F4A7C15U) * (ends.tail ^ 0xD6E8FEB86659FD93U);
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9E3779B97F4A7C15U;
}

/* Other ends that tell texts apart as well, with no branch on the size. The 8 bytes on either side must be readable. */
static inline TextEnds padded_text_ends(Text text) {
    size_t spare_bits = 64 - 8 * MIN(text.size, 8);
    uint64_t any = -(uint64_t)(text.size > 0);
    return (TextEnds){load_u64(text.data) << spare_bits % 64 & any,
                      load_u64(text.data + text.size - 8) >> spare_bits % 64 & any};
}

/* The text's number, or INTERNER_FULL if it is new and there is no room. One interner takes one kind of ends. */
static inline uint32_t interner_add(Interner *interner, Text text, TextEnds ends) {
    uint64_t hash = text.size <= 16 ? text_ends_hash(ends) : XXH3_64bits(text.data, text.size);
    for (size_t slot = hash >> interner->shift;; slot = (slot + 1) & (UINT64_MAX >> interner->shift)) {
        uint32_t code = interner->slots[slot];
        if (code == INTERNER_FULL) {
            if (interner->count == interner->limit)
                return INTERNER_FULL;
            interner->texts[interner->count] = text;
            interner->ends[interner->count] = ends;
            interner->slots[slot] = (uint16_t)interner->count;
            return interner->count++;
        }
        if (interner->ends[code].head == ends.head && interner->ends[code].tail == ends.tail &&
            interner->texts[code].size == text.size &&
            (text.size <= 16 || memcmp(interner->texts[code].data, text.data, text.size) == 0))
            return code;
    }
}
