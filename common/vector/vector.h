/* vector.h: the values of one column for some rows. A vector is immutable once made, and borrows all it points to. */
#pragma once
#include "common/types/value.h"

typedef enum {
    FORM_FLAT,       /* a value per row */
    FORM_CONSTANT,   /* one value and one null flag, for every row */
    FORM_DICTIONARY, /* a code per row, naming an entry of `dictionary` */
} Form;

typedef struct Vector Vector;
struct Vector {
    Type type;
    uint8_t rep;  /* `type_rep(type)`, except that a wide decimal is REP_INT while these values fit 64 bits */
    uint8_t form; /* a Form */
    bool bounded; /* REP_INT only: every value that is not NULL lies in [min, max] */
    uint32_t count;
    int64_t min, max;
    const uint8_t *nulls; /* 1 for NULL, else 0, in every form; a NULL pointer if there are none */
    union {               /* a NULL row holds any number, a readable Text or a valid code */
        const void *data;
        const int64_t *integers;
        const Int128 *wides;
        const double *reals;
        const Text *texts;
        const uint32_t *codes;
    };
    /* Flat and without NULLs. Two entries may be equal, or equal under the collation. */
    const Vector *dictionary;
    /* Set on a vector that serves as a dictionary. Never reused in a process, so work per entry can be kept by it. */
    uint64_t dictionary_id;
};

uint64_t vector_new_dictionary_id(void);

/* A flat vector without NULLs, whose `count` values the caller fills in through `*values`. */
Vector *vector_new(Arena *arena, Type type, Rep rep, uint32_t count, void *values);
const Vector *vector_constant(Arena *arena, Type type, Value value, uint32_t count);
const Vector *vector_from_values(Arena *arena, Type type, const Value *values, uint32_t count);

/* These return the vector itself if it is so already. Widening also flattens, and gives `type_rep(type)`. */
const Vector *vector_flatten(Arena *arena, const Vector *vector);
const Vector *vector_widen(Arena *arena, const Vector *vector);

/* The listed rows, in that order. Keeps form and bounds, and copies no text. */
const Vector *vector_gather(Arena *arena, const Vector *vector, const uint32_t *rows, uint32_t count);
const Vector *vector_slice(Arena *arena, const Vector *vector, uint32_t first, uint32_t count);

static inline bool vector_is_null(const Vector *vector, uint32_t row) {
    return vector->nulls && vector->nulls[vector->form == FORM_CONSTANT ? 0 : row];
}

/* The bytes of each element of `data`. */
static inline size_t vector_element_size(const Vector *vector) {
    return vector->form == FORM_DICTIONARY ? sizeof(uint32_t) : rep_size(vector->rep);
}

Value vector_value(const Vector *vector, uint32_t row);
