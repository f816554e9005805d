/* packing.c: see packing.h. */
#include "common/exec/packing.h"

#include <string.h>

#include "common/exec/keys.h"

static bool holds_values(const KeyField *field, const Vector *key) {
    return key->bounded && key->min >= field->min && (uint64_t)key->max - (uint64_t)field->min <= field->span;
}

bool key_field_holds(const KeyField *field, const Vector *key) {
    return (!key->nulls || field->nullable) && (!key->bounded || holds_values(field, key));
}

bool key_fields_place(KeyField *fields, uint32_t count, uint64_t *highest) {
    uint32_t used = 0;
    *highest = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t top = key_field_highest(&fields[i]);
        if (fields[i].span >= INT64_MAX || used + bit_width(top) > 63)
            return false;
        fields[i].shift = used;
        *highest |= top << used;
        used += bit_width(top);
    }
    return true;
}

VECTORIZED static void pack_held(KeyField field, const int64_t *values, size_t rows, bool first,
                                 uint64_t *restrict words) {
    for (size_t i = 0; i < rows; i++)
        words[i] = (first ? 0 : words[i]) | ((uint64_t)values[i] - (uint64_t)field.min) << field.shift;
}

VECTORIZED static void pack_checked(KeyField field, const int64_t *values, const uint8_t *nulls, size_t rows,
                                    bool first, uint64_t *restrict words) {
    uint64_t null_bits = field.nullable ? (field.span + 1) << field.shift : NO_WORD;
    for (size_t i = 0; i < rows; i++) {
        uint64_t code = (uint64_t)values[i] - (uint64_t)field.min;
        uint64_t bits = code << field.shift | -(uint64_t)(code > field.span);
        uint64_t is_null = nulls ? -(uint64_t)nulls[i] : 0;
        words[i] = (first ? 0 : words[i]) | (bits & ~is_null) | (null_bits & is_null);
    }
}

uint64_t *keys_pack(Arena *arena, const KeyField *fields, const Vector *const *keys, uint32_t key_count,
                    uint32_t rows) {
    if (!key_count)
        return NEW_ARRAY(arena, uint64_t, rows);
    uint64_t *words = RAW_ARRAY(arena, uint64_t, rows);
    for (uint32_t i = 0; i < key_count; i++) {
        if (!keys[i]->nulls && holds_values(&fields[i], keys[i]))
            pack_held(fields[i], keys[i]->integers, rows, i == 0, words);
        else
            pack_checked(fields[i], keys[i]->integers, keys[i]->nulls, rows, i == 0, words);
    }
    return words;
}
