/* chunk.h: reads one column of a row group, a page at a time, so that its memory does not grow with the group. */
#pragma once
#include "common/files/parquet/values.h"
#include "common/vector/buffer.h"

/* A zeroed one, with the first two members set, can start any number of chunks in turn. */
typedef struct {
    Budget *budget;
    Error *error;

    const FileEntry *entry;
    InputFile *file;
    const FileField *field;
    Type type;
    int64_t codec;
    uint64_t next, end; /* of the pages in the file */
    uint64_t row;       /* in the file, of the next value */

    BUFFER(char) window; /* bytes of the file */
    uint64_t window_start, window_size;
    BUFFER(char) page;
    Arena arena; /* for the dictionary */
    Vector *dictionary;

    uint32_t left; /* rows in the page */
    bool uses_dictionary;
    Runs levels, codes;
    PageValues values;
} ChunkReader;

/* `type` is as for values_vector. */
MUST_CHECK bool chunk_start(ChunkReader *reader, const FileEntry *entry, InputFile *file, const FileField *field,
                            Type type, const Chunk *chunk, uint64_t first_row);

/* Moves to a page that has rows left, which ends the life of the vectors from the one before. */
MUST_CHECK bool chunk_fill(ChunkReader *reader);

/* `rows` is at most `left`. NULL on an error. */
const Vector *chunk_take(ChunkReader *reader, uint32_t rows, Arena *arena);

void chunk_reader_free(ChunkReader *reader);

/* Says what is wrong with a value. `row` counts from 0. Returns false. */
bool error_at_value(const ChunkReader *reader, int32_t number, uint64_t row, const char *what);
