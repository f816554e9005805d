/* values.h: Parquet's values as SQL's. */
#pragma once
#include "common/files/parquet/encodings.h"
#include "common/files/parquet/footer.h"

typedef struct {
    uint32_t index;
    const char *why; /* such as "is not valid UTF-8" */
} BadValue;

/* A flat vector of `type`, which is the field's own or, for plain bytes, text. NULL if the type lacks a value. */
Vector *values_vector(Arena *arena, const FileField *field, Type type, RawValues raw, uint32_t count, BadValue *bad);
