/* fields.h: converts one field of each split row to a column's type. */
#pragma once
#include "common/files/splitter.h"
#include "common/segment/interner.h"
#include "common/types/parse.h"
#include "common/vector/vector.h"

typedef enum { FIELD_FINE, FIELD_MISSING, FIELD_UNCONVERTIBLE, FIELD_TOO_LONG, FIELD_NOT_UTF8 } FieldFault;

typedef struct {
    const FileColumn *column;
    Type type;
    DateOrder order;
    Arena *arena;

    bool decimal_comma;
    /* Text is given in dictionary form until too many values have differed. */
    Interner spellings;
    Text *entries; /* each spelling, as the type holds it */
    uint32_t entry_count;
    uint64_t dictionary_id;
    const char *date_pattern; /* or NULL */
} FieldReader;

/* It allocates in `arena` as it runs. */
FieldReader field_reader_new(Arena *arena, const FileColumn *column, DateOrder order, bool decimal_comma);

/* Converts the splitter's rows, which must have the field. A value that is bad sets its row's `bad` to 1. */
const Vector *field_reader_run(FieldReader *reader, const Splitter *splitter, uint8_t *bad, Arena *scratch);

/* Converts one value, the slow way. */
FieldFault field_convert(const FieldReader *reader, const Splitter *splitter, Field field, Value *value,
                         Arena *scratch);
