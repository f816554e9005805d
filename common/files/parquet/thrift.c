/* thrift.c: see thrift.h. */
#include "common/files/parquet/thrift.h"

enum { DEEPEST_SKIPPED = 32, LONG_LIST = 15 };

static void fail(ByteReader *reader) { take_bytes(reader, SIZE_MAX); }

uint64_t take_varint(ByteReader *reader) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint64_t byte = take_number(reader, 1);
        value |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    fail(reader);
    return 0;
}

/* Every element takes a byte or more, which bounds the count. */
static uint32_t take_list(ByteReader *reader, ThriftType *type) {
    uint64_t head = take_number(reader, 1), count = head >> 4 == LONG_LIST ? take_varint(reader) : head >> 4;
    *type = head & 15;
    if (count > reader->left)
        fail(reader);
    return reader->failed ? 0 : (uint32_t)count;
}

static bool take_field_head(ThriftField *field) {
    uint64_t head = take_number(field->reader, 1);
    field->type = head & 15;
    if (field->type)
        field->id = (int16_t)(head >> 4 ? field->id + (int64_t)(head >> 4) : take_zigzag(field->reader));
    return field->type && !field->reader->failed;
}

/* A boolean is in its field's head, but has a byte of its own in a list. */
static void skip(ByteReader *reader, ThriftType type, bool is_element, int depth) {
    if (depth > DEEPEST_SKIPPED || type < THRIFT_TRUE || type > THRIFT_STRUCT) {
        fail(reader);
    } else if (type <= THRIFT_BYTE || type == THRIFT_DOUBLE) {
        take_bytes(reader, type == THRIFT_DOUBLE ? 8 : type == THRIFT_BYTE || is_element);
    } else if (type <= THRIFT_I64) {
        take_varint(reader);
    } else if (type == THRIFT_BINARY) {
        take_bytes(reader, take_varint(reader));
    } else if (type == THRIFT_STRUCT) {
        for (ThriftField field = {reader}; take_field_head(&field);)
            skip(reader, field.type, false, depth + 1);
    } else if (type == THRIFT_MAP) {
        for (uint64_t count = take_varint(reader), types = take_number(reader, count > 0); count && !reader->failed;
             count--) {
            skip(reader, types >> 4, true, depth + 1);
            skip(reader, types & 15, true, depth + 1);
        }
    } else {
        for (uint32_t count = take_list(reader, &type); count && !reader->failed; count--)
            skip(reader, type, true, depth + 1);
    }
}

bool thrift_next(ThriftField *field) {
    if (field->type)
        skip(field->reader, field->type, false, 0);
    return take_field_head(field);
}

static ThriftType take_type(ThriftField *field, ThriftType least, ThriftType most) {
    ThriftType type = field->type;
    if (type < least || type > most)
        fail(field->reader);
    field->type = 0;
    return type;
}

int64_t thrift_integer(ThriftField *field) {
    ThriftType type = take_type(field, THRIFT_TRUE, THRIFT_I64);
    if (type < THRIFT_BYTE)
        return type == THRIFT_TRUE;
    return type == THRIFT_BYTE ? (int8_t)take_number(field->reader, 1) : take_zigzag(field->reader);
}

Text thrift_binary(ThriftField *field) {
    take_type(field, THRIFT_BINARY, THRIFT_BINARY);
    uint64_t size = take_varint(field->reader);
    const uint8_t *bytes = take_bytes(field->reader, size);
    return bytes ? (Text){(const char *)bytes, size} : TEXT("");
}

ByteReader *thrift_struct(ThriftField *field) {
    take_type(field, THRIFT_STRUCT, THRIFT_STRUCT);
    return field->reader;
}

uint32_t thrift_structs(ThriftField *field) {
    ThriftType type = take_type(field, THRIFT_LIST, THRIFT_LIST);
    uint32_t count = take_list(field->reader, &type);
    if (count && type != THRIFT_STRUCT)
        fail(field->reader);
    return field->reader->failed ? 0 : count;
}

void put_varint(Builder *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        builder_repeat(out, (char)(value | 0x80), 1);
    builder_repeat(out, (char)value, 1);
}

static void put_head(ThriftWriter *writer, int id, ThriftType type) {
    int *last = &writer->last_ids[writer->depth];
    if (!id)
        return;
    assert(id > *last && id - *last <= 15);
    builder_repeat(&writer->out, (char)((id - *last) << 4 | (int)type), 1);
    *last = id;
}

void thrift_put_integer(ThriftWriter *writer, int id, ThriftType type, int64_t value) {
    put_head(writer, id, type);
    put_varint(&writer->out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

void thrift_put_boolean(ThriftWriter *writer, int id, bool value) {
    put_head(writer, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_binary(ThriftWriter *writer, int id, Text value) {
    put_head(writer, id, THRIFT_BINARY);
    put_varint(&writer->out, value.size);
    builder_add(&writer->out, value);
}

void thrift_put_list(ThriftWriter *writer, int id, ThriftType type, size_t count) {
    put_head(writer, id, THRIFT_LIST);
    builder_repeat(&writer->out, (char)(MIN(count, LONG_LIST) << 4 | type), 1);
    if (count >= LONG_LIST)
        put_varint(&writer->out, count);
}

void thrift_begin(ThriftWriter *writer, int id) {
    put_head(writer, id, THRIFT_STRUCT);
    writer->last_ids[++writer->depth] = 0;
}

void thrift_end(ThriftWriter *writer) {
    builder_repeat(&writer->out, 0, 1);
    writer->depth--;
}
