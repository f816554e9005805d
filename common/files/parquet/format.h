/* format.h: the numbers that Parquet's specification (parquet.thrift) gives to things.
 * A file is "PAR1", the row groups, the footer, the footer's size in 4 bytes, and "PAR1" again. A row group has a chunk
 * for each column, and a chunk is pages: perhaps a dictionary, then data. */
#pragma once
#include "common/types/calendar.h"

#define PARQUET_MAGIC "PAR1"
enum { MAGIC_BYTES = 4 };

typedef enum {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTES,
    PHYSICAL_FIXED,
} Physical;

enum { REPEAT_REQUIRED, REPEAT_OPTIONAL, REPEAT_REPEATED };

/* The fields of the union LogicalType. */
typedef enum {
    LOGICAL_NONE,
    LOGICAL_STRING = 1,
    LOGICAL_ENUM = 4,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE = 6,
    LOGICAL_TIME = 7,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_INTEGER = 10,
    LOGICAL_JSON = 12,
    LOGICAL_UUID = 14,
    LOGICAL_FLOAT16 = 15,
} Logical;

typedef enum { UNIT_MILLIS = 1, UNIT_MICROS, UNIT_NANOS } TimeUnit;

/* ConvertedType, which older files have in place of LogicalType. */
enum {
    CONVERTED_NONE = -1,
    CONVERTED_UTF8 = 0,
    CONVERTED_ENUM = 4,
    CONVERTED_DECIMAL = 5,
    CONVERTED_DATE = 6,
    CONVERTED_TIME_MILLIS = 7,
    CONVERTED_TIME_MICROS = 8,
    CONVERTED_TIMESTAMP_MILLIS = 9,
    CONVERTED_TIMESTAMP_MICROS = 10,
    CONVERTED_UINT_8 = 11, /* then 16, 32 and 64 */
    CONVERTED_INT_8 = 15,  /* likewise */
    CONVERTED_INT_16 = 16,
    CONVERTED_JSON = 19,
    CONVERTED_INTERVAL = 21,
};

typedef enum {
    PAGE_PLAIN = 0,
    PAGE_PLAIN_DICTIONARY = 2,
    PAGE_RLE = 3,
    PAGE_DELTA = 5,
    PAGE_DELTA_LENGTHS = 6,
    PAGE_DELTA_BYTES = 7,
    PAGE_RLE_DICTIONARY = 8,
    PAGE_STREAM_SPLIT = 9,
} PageEncoding;

typedef enum { KIND_DATA = 0, KIND_DICTIONARY = 2, KIND_DATA_V2 = 3 } PageKind;

enum { CODEC_BROTLI = 4, CODEC_HADOOP_LZ4 = 5, CODEC_LZ4_RAW = 7 }; /* besides those of ParquetCodec */

#define TICKS_1970 (DAY_1970 * TICKS_PER_DAY)

/* The ticks in a millisecond or a microsecond. */
static inline int64_t unit_ticks(TimeUnit unit) { return unit == UNIT_MILLIS ? 10000 : 10; }

/* Between a UUID, whose bytes are in the order of its text, and the layout of guid.h. */
static inline void uuid_swap(const uint8_t from[16], uint8_t to[16]) {
    static const uint8_t PLACES[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    for (int i = 0; i < 16; i++)
        to[i] = from[PLACES[i]];
}
