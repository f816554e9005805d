/* columns.c: see columns.h. */
#include "control-node/tds/columns.h"

#include "common/types/calendar.h"
#include "common/types/collation.h"
#include "common/types/decimal.h"
#include "common/types/guid.h"
#include "common/types/variant.h"
#include "control-node/tds/tokens.h"
#include "control-node/tds/utf16.h"

enum { VARIANT_MOST_BYTES = 8016, WIDEST_BYTES = 17 };

static const struct {
    uint8_t never_null, or_null, size;
} fixed_types[] = {
    [TYPE_NULL] = {WIRE_INT, WIRE_INTEGER_OR_NULL, 4},
    [TYPE_BOOLEAN] = {WIRE_BIT, WIRE_BIT_OR_NULL, 1},
    [TYPE_BIT] = {WIRE_BIT, WIRE_BIT_OR_NULL, 1},
    [TYPE_TINYINT] = {WIRE_TINYINT, WIRE_INTEGER_OR_NULL, 1},
    [TYPE_SMALLINT] = {WIRE_SMALLINT, WIRE_INTEGER_OR_NULL, 2},
    [TYPE_INT] = {WIRE_INT, WIRE_INTEGER_OR_NULL, 4},
    [TYPE_BIGINT] = {WIRE_BIGINT, WIRE_INTEGER_OR_NULL, 8},
    [TYPE_SMALLMONEY] = {WIRE_SMALLMONEY, WIRE_MONEY_OR_NULL, 4},
    [TYPE_MONEY] = {WIRE_MONEY, WIRE_MONEY_OR_NULL, 8},
    [TYPE_REAL] = {WIRE_REAL, WIRE_FLOAT_OR_NULL, 4},
    [TYPE_FLOAT] = {WIRE_FLOAT, WIRE_FLOAT_OR_NULL, 8},
    [TYPE_SMALLDATETIME] = {WIRE_SMALLDATETIME, WIRE_DATETIME_OR_NULL, 4},
    [TYPE_DATETIME] = {WIRE_DATETIME, WIRE_DATETIME_OR_NULL, 8},
    [TYPE_ROW_ID] = {WIRE_BIGINT, WIRE_INTEGER_OR_NULL, 8},
};

TypeId wire_fixed_type(WireType wire, uint32_t size) {
    for (TypeId id = TYPE_BIT; id <= TYPE_DATETIME; id++)
        if (fixed_types[id].size &&
            (fixed_types[id].never_null == wire || (fixed_types[id].or_null == wire && fixed_types[id].size == size)))
            return id;
    return TYPE_NULL;
}

uint32_t wire_time_bytes(int scale) { return scale <= 2 ? 3 : scale <= 4 ? 4 : 5; }

static WireColumn variable_column(Type type, WireType fixed, WireType varying, int64_t size) {
    bool is_fixed = type.id == TYPE_CHAR || type.id == TYPE_NCHAR || type.id == TYPE_BINARY;
    bool as_utf16 = varying == WIRE_NVARCHAR;
    if (size < 0 || size > SHORT_MOST_BYTES)
        return (WireColumn){type, varying, FRAME_CHUNKED, UINT16_MAX, as_utf16};
    return (WireColumn){type, is_fixed && size ? fixed : varying, FRAME_SHORT, MAX(size, 1 + as_utf16), as_utf16};
}

static WireColumn calendar_column(Type type, Dialect dialect) {
    enum { TEXT_BYTES = 2 * sizeof "9999-12-31 23:59:59.9999999 +14:00" };
    if (dialect.version < TDS_7_3A)
        return variable_column(type, WIRE_NVARCHAR, WIRE_NVARCHAR, TEXT_BYTES);
    uint32_t time = wire_time_bytes(type.scale);
    if (type.id == TYPE_DATE)
        return (WireColumn){type, WIRE_DATE, FRAME_BYTE, DATE_BYTES};
    if (type.id == TYPE_TIME)
        return (WireColumn){type, WIRE_TIME, FRAME_BYTE, time};
    if (type.id == TYPE_DATETIME2)
        return (WireColumn){type, WIRE_DATETIME2, FRAME_BYTE, time + DATE_BYTES};
    return (WireColumn){type, WIRE_DATETIMEOFFSET, FRAME_BYTE, time + DATE_BYTES + OFFSET_BYTES};
}

WireColumn wire_column(Type type, bool nullable, Dialect dialect) {
    switch (type.id) {
    case TYPE_DECIMAL: {
        uint32_t size = type.precision <= 9 ? 5 : type.precision <= 19 ? 9 : type.precision <= 28 ? 13 : 17;
        return (WireColumn){type, WIRE_DECIMAL, FRAME_BYTE, size};
    }
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_DATETIME2:
    case TYPE_DATETIMEOFFSET:
        return calendar_column(type, dialect);
    case TYPE_CHAR:
    case TYPE_VARCHAR: {
        /* Clients cut a value to the declared bytes. The length counts characters, which take up to four either way. */
        WireType wire = dialect.utf8 ? WIRE_VARCHAR : WIRE_NVARCHAR;
        return variable_column(type, wire, wire, 4 * (int64_t)type.length);
    }
    case TYPE_NCHAR:
    case TYPE_NVARCHAR:
        return variable_column(type, WIRE_NCHAR, WIRE_NVARCHAR, 2 * (int64_t)type.length);
    case TYPE_BINARY:
    case TYPE_VARBINARY:
        return variable_column(type, WIRE_BINARY, WIRE_VARBINARY, type.length);
    case TYPE_UNIQUEIDENTIFIER:
        return (WireColumn){type, WIRE_GUID, FRAME_BYTE, GUID_BYTES};
    case TYPE_VARIANT:
        if (dialect.variants_as_text)
            return variable_column(type, WIRE_NVARCHAR, WIRE_NVARCHAR, LENGTH_MAX);
        return (WireColumn){type, WIRE_VARIANT, FRAME_LONG, VARIANT_MOST_BYTES, .dialect = dialect};
    default:
        /* Without bitmap rows, a fixed type would have no way to say NULL. */
        if (nullable || dialect.version < TDS_7_3B)
            return (WireColumn){type, fixed_types[type.id].or_null, FRAME_BYTE, fixed_types[type.id].size};
        return (WireColumn){type, fixed_types[type.id].never_null, FRAME_NONE, fixed_types[type.id].size};
    }
}

static bool is_variable(const WireColumn *column) {
    return column->frame == FRAME_SHORT || column->frame == FRAME_CHUNKED;
}

static bool has_scale(const WireColumn *column) {
    return column->wire >= WIRE_TIME && column->wire <= WIRE_DATETIMEOFFSET;
}

static void put_collation(GString *out, const WireColumn *column) {
    if (is_variable(column) && !type_is_binary(column->type))
        g_string_append_len(out, collation_on_wire(column->type.collation, !column->as_utf16), COLLATION_BYTES);
}

/* A decimal's precision and scale, or a time's scale. */
static void put_digits(GString *out, const WireColumn *column) {
    if (column->wire == WIRE_DECIMAL)
        put_number(out, column->type.precision, 1);
    if (column->wire == WIRE_DECIMAL || has_scale(column))
        put_number(out, column->type.scale, 1);
}

void wire_describe(GString *out, const WireColumn *column, bool nullable) {
    enum { FLAG_NULLABLE = 0x01, FLAG_MAYBE_WRITABLE = 0x08 };
    /* Some clients take the flag, not the type, to mean that a number has a length byte. */
    nullable |= column->frame == FRAME_BYTE && fixed_types[column->type.id].size;
    put_number(out, 0, 4); /* no user type */
    put_number(out, FLAG_MAYBE_WRITABLE | (nullable ? FLAG_NULLABLE : 0), 2);
    put_number(out, column->wire, 1);
    if (column->wire == WIRE_DECIMAL) /* SqlClient's bulk copy repeats this size, and always sends the largest. */
        put_number(out, WIDEST_BYTES, 1);
    else if (column->frame != FRAME_NONE && column->wire != WIRE_DATE && !has_scale(column))
        put_number(out, column->size, is_variable(column) ? 2 : column->frame == FRAME_LONG ? 4 : 1);
    put_digits(out, column);
    put_collation(out, column);
}

static uint64_t datetime2_word(uint64_t ticks, int scale) {
    return ticks % TICKS_PER_DAY / (uint64_t)ticks_per_unit(scale) | ticks / TICKS_PER_DAY
                                                                         << 8 * wire_time_bytes(scale);
}

static uint64_t datetime_word(uint64_t ticks) {
    uint32_t day = (uint32_t)(ticks / TICKS_PER_DAY - DAY_1900);
    return day | (uint64_t)ticks_to_300ths((int64_t)(ticks % TICKS_PER_DAY)) << 32;
}

static uint64_t smalldatetime_word(uint64_t ticks) {
    return (uint16_t)(ticks / TICKS_PER_DAY - DAY_1900) | ticks % TICKS_PER_DAY / TICKS_PER_MINUTE << 16;
}

static uint64_t real_word(double value) {
    union {
        float real;
        uint32_t bits;
    } narrow = {(float)value};
    return narrow.bits;
}

#define CONVERT_WORDS(expression)                                                                                      \
    do {                                                                                                               \
        uint64_t *words = RAW_ARRAY(arena, uint64_t, vector->count);                                                   \
        for (uint32_t i = 0; i < vector->count; i++)                                                                   \
            words[i] = (expression);                                                                                   \
        return words;                                                                                                  \
    } while (0)

static const uint64_t *to_words(Arena *arena, Type type, const Vector *vector) {
    const uint64_t *values = vector->data;
    switch (type.id) {
    case TYPE_MONEY:
        CONVERT_WORDS(values[i] << 32 | values[i] >> 32);
    case TYPE_REAL:
        CONVERT_WORDS(real_word(vector->reals[i]));
    case TYPE_TIME:
        CONVERT_WORDS(values[i] / (uint64_t)ticks_per_unit(type.scale));
    case TYPE_SMALLDATETIME:
        CONVERT_WORDS(smalldatetime_word(values[i]));
    case TYPE_DATETIME:
        CONVERT_WORDS(datetime_word(values[i]));
    case TYPE_DATETIME2:
        CONVERT_WORDS(datetime2_word(values[i], type.scale));
    default:
        return values;
    }
}

/* For the types that do not fit a word. Each value may write past its own end, up to WIDEST_BYTES bytes in all. */
static void put_wide(char *out, const WireColumn *column, Int128 value) {
    if (column->wire == WIRE_DECIMAL) {
        Uint128 magnitude = value < 0 ? -(Uint128)value : (Uint128)value;
        out[0] = value >= 0;
        memcpy(out + 1, &magnitude, sizeof magnitude);
    } else if (column->wire == WIRE_GUID) {
        guid_to_bytes(value, (uint8_t *)out);
    } else {
        uint64_t utc = datetime2_word((uint64_t)offset_time_utc(value), column->type.scale);
        int16_t minutes = (int16_t)offset_time_minutes(value);
        memcpy(out, &utc, sizeof utc);
        memcpy(out + column->size - OFFSET_BYTES, &minutes, OFFSET_BYTES);
    }
}

static const Text *wides_to_bytes(Arena *arena, const WireColumn *column, const Vector *vector) {
    Text *bytes = RAW_ARRAY(arena, Text, vector->count);
    char *out = arena_alloc(arena, (size_t)vector->count * column->size + WIDEST_BYTES);
    for (uint32_t i = 0; i < vector->count; i++, out += column->size) {
        put_wide(out, column, vector->rep == REP_INT ? vector->integers[i] : vector->wides[i]);
        bytes[i] = (Text){out, column->size};
    }
    return bytes;
}

static const Text *to_utf16(Arena *arena, Type type, const Vector *vector) {
    Text *bytes = RAW_ARRAY(arena, Text, vector->count);
    for (uint32_t i = 0; i < vector->count; i++) {
        if (vector_is_null(vector, i))
            bytes[i] = TEXT("");
        else if (type_is_text(type))
            bytes[i] = utf16_encode(arena, vector->texts[i]);
        else
            bytes[i] = utf16_encode(arena, text_of(value_display(arena, type, vector_value(vector, i))));
    }
    return bytes;
}

/* Its base type, the count of bytes that describe the type further, those bytes, and the value. */
static void put_variant(GString *out, Arena *arena, Type type, Value value, Dialect dialect) {
    WireColumn base = wire_column(type, false, dialect);
    if (base.frame == FRAME_BYTE && fixed_types[type.id].size)
        base.wire = fixed_types[type.id].never_null;
    base.size = MIN(base.size, SHORT_MOST_BYTES);
    put_number(out, base.wire, 2);
    put_digits(out, &base);
    put_collation(out, &base);
    if (is_variable(&base))
        put_number(out, base.size, 2);
    out->str[1] = (char)(out->len - 2);
    WireValues values = wire_values(arena, &base, vector_constant(arena, type, value, 1));
    if (values.words)
        put_number(out, values.words[0], base.size);
    else
        g_string_append_len(out, values.bytes[0].data, (gssize)values.bytes[0].size);
}

static const Text *variants_to_bytes(Arena *arena, const WireColumn *column, const Vector *vector) {
    Text *bytes = RAW_ARRAY(arena, Text, vector->count);
    g_autoptr(GString) out = g_string_new("");
    for (uint32_t i = 0; i < vector->count; i++) {
        Type type;
        Value value = vector_is_null(vector, i) ? NULL_VALUE : variant_value(vector->texts[i], &type);
        g_string_truncate(out, 0);
        if (!value.is_null)
            put_variant(out, arena, type, value, column->dialect);
        bytes[i] = (Text){arena_copy(arena, out->str, out->len + 1), out->len};
    }
    return bytes;
}

WireValues wire_values(Arena *arena, const WireColumn *column, const Vector *vector) {
    vector = vector_flatten(arena, vector);
    WireValues values = {vector->nulls};
    if (column->as_utf16)
        values.bytes = to_utf16(arena, column->type, vector);
    else if (column->wire == WIRE_VARIANT)
        values.bytes = variants_to_bytes(arena, column, vector);
    else if (vector->rep == REP_TEXT)
        values.bytes = vector->texts;
    else if (vector->rep == REP_WIDE || column->wire == WIRE_DECIMAL)
        values.bytes = wides_to_bytes(arena, column, vector);
    else
        values.words = to_words(arena, column->type, vector);
    return values;
}
