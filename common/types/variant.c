/* variant.c: packing, order and hashing of sql_variant. */
#include "common/types/variant.h"

#include "common/types/decimal.h"
#include "common/types/hash.h"
#include "common/types/moment.h"
#include "common/types/word.h"

Text variant_make(Arena *arena, Type type, Value value) {
    Text payload = value_pack(arena, type, value);
    uint64_t packed = type_pack(type);
    char *bytes = arena_alloc(arena, sizeof packed + payload.size);
    memcpy(mempcpy(bytes, &packed, sizeof packed), payload.data, payload.size);
    return (Text){bytes, sizeof packed + payload.size};
}

Value variant_value(Text variant, Type *type) {
    Value value;
    *type = type_unpack(variant.size >= 8 ? word_load(variant.data) : 0);
    if (type->id >= TYPE_BIT && type->id < TYPE_VARIANT &&
        value_unpack(*type, (Text){variant.data + 8, variant.size - 8}, &value))
        return value;
    *type = type_of(TYPE_NULL);
    return NULL_VALUE;
}

/* Values of a higher family are greater. Text of one collation is a family. */
static int family(Type type) {
    enum { NONE, GUID, BINARY, TEXTS, EXACT = TEXTS + COLLATION_BINARY + 1, FLOAT, TEMPORAL };
    if (type_is_text(type))
        return TEXTS + type.collation;
    if (type_is_number(type))
        return type_is_exact(type) ? EXACT : FLOAT;
    if (type_is_temporal(type))
        return TEMPORAL;
    return type_is_binary(type) ? BINARY : type.id == TYPE_UNIQUEIDENTIFIER ? GUID : NONE;
}

/* The value, with every date and time as datetime2 in UTC. */
static Value comparable(Text variant, Type *type) {
    Value value = variant_value(variant, type);
    if (!type_is_temporal(*type))
        return value;
    Moment moment = moment_of(*type, value);
    *type = type_of(TYPE_DATETIME2);
    return (Value){.integer = moment_utc(moment)};
}

int variant_compare(Text a, Text b) {
    Type a_type, b_type;
    Value x = comparable(a, &a_type), y = comparable(b, &b_type);
    if (family(a_type) != family(b_type))
        return family(a_type) - family(b_type);
    if (type_is_exact(a_type))
        return decimal_compare(value_exact(a_type, x), a_type.scale, value_exact(b_type, y), b_type.scale);
    return value_compare(a_type, x, y);
}

uint64_t variant_hash(Text variant) {
    Type type;
    Value value = comparable(variant, &type);
    uint64_t hash = value_hash(type, value);
    return hash ^ hash >> 32;
}
