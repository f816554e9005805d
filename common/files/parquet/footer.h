/* footer.h: what a Parquet file's footer says of its columns and row groups. */
#pragma once
#include "common/files/parquet/format.h"
#include "common/files/parquet/parquet.h"

/* A column at the top of the schema. */
typedef struct {
    ParquetColumn described;
    Physical physical;
    uint32_t width; /* of a value in bytes, or 0 for booleans and byte arrays */
    bool is_unsigned;
    TimeUnit unit;
    uint32_t leaf; /* its chunk in each row group */
} FileField;

typedef struct {
    uint64_t start, size;
    int64_t codec, values, null_count; /* -1 if the count is not given */
    Text least, greatest;              /* `data` is NULL if it is not given */
    bool has_old_bounds;               /* they were found by a signed comparison, whatever the type */
} Chunk;

typedef struct {
    int64_t rows;
    Chunk *chunks;
} FileGroup;

typedef struct {
    FileField *fields;
    FileGroup *groups;
    uint32_t field_count, leaf_count, group_count;
} Footer;

/* Every chunk of the result lies inside the file. NULL on an error. */
const Footer *footer_read(Arena *arena, const FileEntry *entry, InputFile *file, Error *error);

/* Returns false. `why` follows a colon. */
bool error_parquet(Error *error, const FileEntry *entry, const char *why);
