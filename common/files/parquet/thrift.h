/* thrift.h: Thrift's compact protocol, in which Parquet writes its footer and page headers. */
#pragma once
#include "common/expr/strings.h"
#include "common/segment/bytes.h"

typedef enum {
    THRIFT_TRUE = 1,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
} ThriftType;

uint64_t take_varint(ByteReader *reader);

static inline int64_t take_zigzag(ByteReader *reader) {
    uint64_t folded = take_varint(reader);
    return (int64_t)(folded >> 1 ^ -(folded & 1));
}

/* A struct being read. A value that its reader does not take is skipped, and one of the wrong type fails the reader. */
typedef struct {
    ByteReader *reader;
    int64_t id;
    ThriftType type; /* 0 once the value is taken */
} ThriftField;

/* `field` is each field of the struct at which `reader` stands. */
#define FOR_EACH_FIELD(field, source) for (ThriftField field = {source}; thrift_next(&field);)
bool thrift_next(ThriftField *field);

int64_t thrift_integer(ThriftField *field); /* of any width, or a boolean */
Text thrift_binary(ThriftField *field);

/* These leave the reader at the struct's first field, or the list's first struct. The caller must read them all. */
ByteReader *thrift_struct(ThriftField *field);
uint32_t thrift_structs(ThriftField *field);

enum { THRIFT_DEEPEST_WRITTEN = 8 };

/* It starts inside a struct. Fields are written in rising order of id. An element of a list has id 0. */
typedef struct {
    Builder out;
    int depth, last_ids[THRIFT_DEEPEST_WRITTEN];
} ThriftWriter;

void put_varint(Builder *out, uint64_t value);
void thrift_put_integer(ThriftWriter *writer, int id, ThriftType type, int64_t value);
void thrift_put_boolean(ThriftWriter *writer, int id, bool value);
void thrift_put_binary(ThriftWriter *writer, int id, Text value);
void thrift_put_list(ThriftWriter *writer, int id, ThriftType type, size_t count);
void thrift_begin(ThriftWriter *writer, int id);
void thrift_end(ThriftWriter *writer);
