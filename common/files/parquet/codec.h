/* codec.h: the compression of Parquet's pages. */
#pragma once
#include "common/files/parquet/parquet.h"

/* NULL if the codec can be read, and otherwise its name. */
const char *codec_refused(int64_t codec);

/* False unless the bytes expand to exactly `size`. */
MUST_CHECK bool codec_expand(int64_t codec, Text bytes, char *out, size_t size);

/* Its `data` is NULL if memory ran out. */
Text codec_compress(Arena *arena, ParquetCodec codec, Text bytes);
