/* packing.h: several integer keys as one word, with a field of bits for each. Equal words then mean equal keys. */
#pragma once
#include "common/vector/vector.h"

/* A value is stored less `min`. NULL is one more than `span`. */
typedef struct {
    int64_t min;
    uint64_t span;
    bool nullable;
    uint32_t shift;
} KeyField;

/* A word that no keys are packed as. */
#define NO_WORD UINT64_MAX

static inline uint64_t key_field_highest(const KeyField *field) { return field->span + field->nullable; }

/* Whether the field holds every row of a vector from key_bounded. */
bool key_field_holds(const KeyField *field, const Vector *key);

/* Sets the shifts, and gives the highest word. False if the fields do not fit. */
MUST_CHECK bool key_fields_place(KeyField *fields, uint32_t count, uint64_t *highest);

/* Packs flat REP_INT vectors, in `arena`. A row that the fields do not hold becomes NO_WORD. */
uint64_t *keys_pack(Arena *arena, const KeyField *fields, const Vector *const *keys, uint32_t key_count, uint32_t rows);
