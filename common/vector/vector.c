/* vector.c: makes vectors, and changes their form. */
#include "common/vector/vector.h"

#include <string.h>

#include "common/vector/gather.h"

uint64_t vector_new_dictionary_id(void) {
    static _Atomic uint64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

Vector *vector_new(Arena *arena, Type type, Rep rep, uint32_t count, void *values) {
    Vector *vector = arena_alloc(arena, sizeof *vector);
    void *data = arena_alloc(arena, rep_size(rep) * count);
    *vector = (Vector){.type = type, .rep = rep, .count = count, .data = data};
    memcpy(values, &data, sizeof data);
    return vector;
}

static bool all_narrow(Type type, const Value *values, uint32_t count) {
    if (type.id != TYPE_DECIMAL)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!values[i].is_null && values[i].wide != (int64_t)values[i].wide)
            return false;
    return true;
}

static Vector *flat_from_values(Arena *arena, Type type, const Value *values, uint32_t count) {
    Rep full = type_rep(type), rep = full == REP_WIDE && all_narrow(type, values, count) ? REP_INT : full;
    char *data;
    Vector *vector = vector_new(arena, type, rep, count, &data);
    uint8_t *nulls = NULL;
    size_t size = rep_size(rep);
    for (uint32_t i = 0; i < count; i++) {
        Value value = values[i];
        if (value.is_null) {
            nulls = nulls ? nulls : arena_zeroed(arena, count);
            nulls[i] = 1;
            value = rep == REP_TEXT ? (Value){.text = TEXT("")} : (Value){.wide = 0};
        } else if (rep != full) {
            value = (Value){.integer = (int64_t)value.wide};
        }
        memcpy(data + i * size, &value.wide, size);
    }
    vector->nulls = nulls;
    if (rep == REP_INT) {
        int64_t min = INT64_MAX, max = INT64_MIN;
        integer_bounds(vector->integers, nulls, count, &min, &max);
        vector->bounded = true;
        vector->min = min <= max ? min : 0;
        vector->max = min <= max ? max : 0;
    }
    return vector;
}

const Vector *vector_from_values(Arena *arena, Type type, const Value *values, uint32_t count) {
    return flat_from_values(arena, type, values, count);
}

const Vector *vector_constant(Arena *arena, Type type, Value value, uint32_t count) {
    Vector *vector = flat_from_values(arena, type, &value, 1);
    vector->form = FORM_CONSTANT;
    vector->count = count;
    return vector;
}

static Vector *derive(Arena *arena, const Vector *vector, uint32_t count) {
    Vector *copy = arena_alloc(arena, sizeof *copy);
    *copy = *vector;
    copy->count = count;
    copy->dictionary_id = 0;
    return copy;
}

static void *repeat(Arena *arena, const void *value, size_t size, uint32_t count) {
    char *data = arena_alloc(arena, size * count);
    if (size == 8)
        for (size_t i = 0; i < count; i++)
            memcpy(data + i * 8, value, 8);
    else
        for (size_t i = 0; i < count; i++)
            memcpy(data + i * 16, value, 16);
    return data;
}

const Vector *vector_flatten(Arena *arena, const Vector *vector) {
    if (vector->form == FORM_FLAT)
        return vector;
    uint32_t count = vector->count;
    Vector *flat = derive(arena, vector, count);
    flat->form = FORM_FLAT;
    flat->dictionary = NULL;
    if (vector->form == FORM_CONSTANT) {
        flat->data = repeat(arena, vector->data, rep_size(vector->rep), count);
        flat->nulls = vector_is_null(vector, 0) ? memset(arena_alloc(arena, count), 1, count) : NULL;
        return flat;
    }
    const Vector *entries = vector->dictionary;
    void *data = arena_alloc(arena, rep_size(entries->rep) * count);
    gather(data, entries->data, rep_size(entries->rep), vector->codes, count);
    flat->data = data;
    flat->rep = entries->rep;
    if (!flat->bounded && entries->bounded) {
        flat->bounded = true;
        flat->min = entries->min;
        flat->max = entries->max;
    }
    return flat;
}

const Vector *vector_widen(Arena *arena, const Vector *vector) {
    vector = vector_flatten(arena, vector);
    if (vector->rep == type_rep(vector->type))
        return vector;
    Int128 *wides;
    Vector *wide = vector_new(arena, vector->type, REP_WIDE, vector->count, &wides);
    for (size_t i = 0; i < vector->count; i++)
        wides[i] = vector->integers[i];
    wide->nulls = vector->nulls;
    return wide;
}

const Vector *vector_gather(Arena *arena, const Vector *vector, const uint32_t *rows, uint32_t count) {
    Vector *result = derive(arena, vector, count);
    if (vector->form == FORM_CONSTANT)
        return result;
    void *data = arena_alloc(arena, vector_element_size(vector) * count);
    gather(data, vector->data, vector_element_size(vector), rows, count);
    result->data = data;
    if (vector->nulls) {
        uint8_t *nulls = arena_alloc(arena, count);
        gather(nulls, vector->nulls, 1, rows, count);
        result->nulls = memchr(nulls, 1, count) ? nulls : NULL;
    }
    return result;
}

const Vector *vector_slice(Arena *arena, const Vector *vector, uint32_t first, uint32_t count) {
    if (first == 0 && count == vector->count)
        return vector;
    Vector *slice = derive(arena, vector, count);
    if (vector->form == FORM_CONSTANT)
        return slice;
    slice->data = (const char *)vector->data + vector_element_size(vector) * first;
    slice->nulls = vector->nulls && memchr(vector->nulls + first, 1, count) ? vector->nulls + first : NULL;
    return slice;
}

Value vector_value(const Vector *vector, uint32_t row) {
    if (vector_is_null(vector, row))
        return NULL_VALUE;
    if (vector->form == FORM_CONSTANT) {
        row = 0;
    } else if (vector->form == FORM_DICTIONARY) {
        row = vector->codes[row];
        vector = vector->dictionary;
    }
    switch ((Rep)vector->rep) {
    case REP_INT:
        return type_rep(vector->type) == REP_WIDE ? (Value){.wide = vector->integers[row]}
                                                  : (Value){.integer = vector->integers[row]};
    case REP_WIDE:
        return (Value){.wide = vector->wides[row]};
    case REP_REAL:
        return (Value){.real = vector->reals[row]};
    default:
        return (Value){.text = vector->texts[row]};
    }
}
