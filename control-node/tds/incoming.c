/* incoming.c: see incoming.h. */
#include "control-node/tds/incoming.h"

#include <math.h>
#include <unicode/ucnv.h>

#include "common/types/calendar.h"
#include "common/types/decimal.h"
#include "common/types/guid.h"
#include "common/types/text.h"
#include "common/types/variant.h"
#include "control-node/tds/tokens.h"

static Encoding take_encoding(Reader *reader) {
    enum { LOCALE_MASK = 0xFFFFF, US_ENGLISH = 0x409, IS_UTF8 = 1 << 26 };
    uint64_t collation = take_number(reader, COLLATION_BYTES), locale = collation & LOCALE_MASK;
    return collation & IS_UTF8 ? AS_UTF8 : locale == US_ENGLISH || !locale ? AS_LATIN1 : AS_OTHER_CODE_PAGE;
}

/* All but the frame. `size` is the declared most, in bytes. */
static void take_varying(Reader *reader, WireType wire, uint64_t size, IncomingType *type) {
    bool is_binary = wire == WIRE_BINARY || wire == WIRE_VARBINARY || wire == WIRE_IMAGE;
    bool is_national = wire == WIRE_NCHAR || wire == WIRE_NVARCHAR || wire == WIRE_NTEXT;
    Encoding encoding = is_binary ? AS_BYTES : take_encoding(reader);
    type->encoding = is_national ? AS_UTF16 : encoding;
    type->type = (Type){.id = is_binary     ? TYPE_VARBINARY
                              : is_national ? TYPE_NVARCHAR
                                            : TYPE_VARCHAR,
                        .length = size > SHORT_MOST_BYTES ? LENGTH_MAX : (int32_t)MAX(1, size >> is_national)};
}

static bool is_varying(WireType wire) {
    return wire == WIRE_BINARY || wire == WIRE_VARBINARY || wire == WIRE_CHAR || wire == WIRE_VARCHAR ||
           wire == WIRE_NCHAR || wire == WIRE_NVARCHAR;
}

/* The types that are described by their digits, or by nothing. TYPE_NULL for another, or for impossible digits. */
static Type take_scaled(Reader *reader, WireType wire) {
    if (wire == WIRE_DECIMAL || wire == WIRE_NUMERIC) {
        int precision = (int)take_number(reader, 1), scale = (int)take_number(reader, 1);
        bool possible = precision >= 1 && precision <= DECIMAL_MAX_PRECISION && scale <= precision;
        return possible ? type_decimal(precision, scale) : type_of(TYPE_NULL);
    }
    if (wire >= WIRE_TIME && wire <= WIRE_DATETIMEOFFSET) {
        TypeId id = wire == WIRE_TIME ? TYPE_TIME : wire == WIRE_DATETIME2 ? TYPE_DATETIME2 : TYPE_DATETIMEOFFSET;
        uint8_t scale = (uint8_t)take_number(reader, 1);
        return scale <= 7 ? (Type){.id = id, .scale = scale} : type_of(TYPE_NULL);
    }
    return type_of(wire == WIRE_DATE ? TYPE_DATE : wire == WIRE_GUID ? TYPE_UNIQUEIDENTIFIER : TYPE_NULL);
}

static uint32_t fixed_size(Type type) { return wire_column(type, true, (Dialect){TDS_7_4}).size; }

static void take_short_type(Reader *reader, WireType wire, IncomingType *type) {
    TypeId id = wire_fixed_type(wire, 0);
    if (id) {
        *type = (IncomingType){type_of(id), FRAME_NONE, fixed_size(type_of(id))};
        return;
    }
    bool is_calendar = wire >= WIRE_DATE && wire <= WIRE_DATETIMEOFFSET;
    id = wire_fixed_type(wire, is_calendar ? 0 : (uint32_t)take_number(reader, 1));
    *type = (IncomingType){id ? type_of(id) : take_scaled(reader, wire), FRAME_BYTE};
}

bool incoming_type(Reader *reader, IncomingType *type, Error *error) {
    WireType wire = take_number(reader, 1);
    *type = (IncomingType){0};
    if (wire == WIRE_TABLE)
        return error_set(error, ERR_NOT_SUPPORTED, "Table-valued parameters are not supported.");
    if (wire == WIRE_XML || wire == WIRE_USER_DEFINED)
        return error_set(error, ERR_NOT_SUPPORTED, "%s is not supported.", wire == WIRE_XML ? "The xml type" : "CLR");
    if (is_varying(wire)) {
        uint64_t size = take_number(reader, 2);
        type->frame = size == UINT16_MAX ? FRAME_CHUNKED : FRAME_SHORT;
        take_varying(reader, wire, size, type);
    } else if (wire == WIRE_TEXT || wire == WIRE_NTEXT || wire == WIRE_IMAGE || wire == WIRE_VARIANT) {
        take_number(reader, 4);
        *type = (IncomingType){type_of(TYPE_VARIANT), FRAME_LONG, .is_old_blob = wire != WIRE_VARIANT};
        if (type->is_old_blob)
            take_varying(reader, wire, UINT32_MAX, type);
    } else if (wire != WIRE_NULL) {
        take_short_type(reader, wire, type);
    }
    return type->type.id || wire == WIRE_NULL || reader->overran ||
           error_set(error, ERR_PROTOCOL, "The client sent the unknown or impossible data type 0x%02X.", wire);
}

static Text take_chunks(Arena *arena, Reader *reader) {
    Reader ahead = *reader;
    size_t total = 0;
    for (size_t size; (size = take_number(&ahead, 4)) && !ahead.overran;)
        total += take_bytes(&ahead, size).size;
    char *joined = arena_alloc(arena, ahead.overran ? 0 : total);
    for (size_t at = 0; !ahead.overran && at < total;) {
        Text chunk = take_bytes(reader, take_number(reader, 4));
        memcpy(joined + at, chunk.data, chunk.size);
        at += chunk.size;
    }
    *reader = ahead;
    return (Text){joined, ahead.overran ? 0 : total};
}

/* False for NULL. */
static bool take_framed(Arena *arena, Reader *reader, const IncomingType *type, Text *bytes) {
    uint64_t size = type->size, null_mark = 0;
    if (type->frame == FRAME_CHUNKED) {
        if (take_number(reader, 8) == UINT64_MAX)
            return false;
        *bytes = take_chunks(arena, reader);
        return true;
    }
    if (type->frame == FRAME_BYTE) {
        size = take_number(reader, 1);
    } else if (type->frame == FRAME_SHORT) {
        size = take_number(reader, 2);
        null_mark = UINT16_MAX;
    } else if (type->frame == FRAME_LONG) {
        size = take_number(reader, 4);
        null_mark = type->is_old_blob ? UINT32_MAX : 0;
    }
    if (size == null_mark)
        return false;
    *bytes = take_bytes(reader, size);
    return true;
}

/* What is not a character of the encoding becomes U+FFFD. Drivers do cut UTF-8 in the middle of one. */
static Text recode(Arena *arena, Text bytes, const char *encoding) {
    int32_t room = 3 * (int32_t)bytes.size + 1;
    char *out = arena_alloc(arena, (size_t)room);
    UErrorCode status = U_ZERO_ERROR;
    int32_t size = ucnv_convert("UTF-8", encoding, out, room, bytes.data, (int32_t)bytes.size, &status);
    return (Text){out, U_SUCCESS(status) ? (size_t)size : 0};
}

static bool decode_text(Arena *arena, Encoding encoding, Text bytes, Text *text) {
    if (encoding == AS_UTF16) {
        *text = utf16_decode(arena, bytes);
        return bytes.size % 2 == 0;
    }
    if (encoding == AS_BYTES || text_is_ascii(bytes) ||
        (encoding == AS_UTF8 && g_utf8_validate_len(bytes.data, bytes.size, NULL)))
        *text = (Text){arena_string(arena, bytes), bytes.size};
    else if (encoding == AS_OTHER_CODE_PAGE)
        return false;
    else
        *text = recode(arena, bytes, encoding == AS_UTF8 ? "UTF-8" : "windows-1252");
    return true;
}

static bool decode_decimal(Type type, Text bytes, Value *value) {
    Uint128 magnitude = 0;
    if (bytes.size > 1 + sizeof magnitude)
        return false;
    memcpy(&magnitude, bytes.data + 1, bytes.size - 1);
    if (magnitude >= (Uint128)POWERS_OF_TEN[type.precision])
        return false;
    Int128 number = bytes.data[0] ? (Int128)magnitude : -(Int128)magnitude;
    *value = type_rep(type) == REP_WIDE ? (Value){.wide = number} : (Value){.integer = (int64_t)number};
    return true;
}

static bool decode_calendar(Type type, Reader *in, Value *value) {
    const int64_t end = (DAY_LAST + 1) * TICKS_PER_DAY;
    int64_t time = type.id == TYPE_DATE ? 0 : (int64_t)take_number(in, wire_time_bytes(type.scale));
    int64_t day = type.id == TYPE_TIME ? 0 : (int64_t)take_number(in, DATE_BYTES);
    time *= ticks_per_unit(type.scale);
    if (time >= TICKS_PER_DAY || day > DAY_LAST)
        return false;
    value->integer = type.id == TYPE_DATE ? day : day * TICKS_PER_DAY + time;
    if (type.id != TYPE_DATETIMEOFFSET)
        return true;
    int16_t minutes = (int16_t)take_number(in, OFFSET_BYTES);
    int64_t local = value->integer + minutes * TICKS_PER_MINUTE;
    value->wide = offset_time_make(value->integer, minutes);
    return abs(minutes) <= OFFSET_LIMIT_MINUTES && local >= 0 && local < end;
}

static bool decode_datetime(Type type, Reader *in, Value *value) {
    bool is_small = type.id == TYPE_SMALLDATETIME;
    int64_t day = DAY_1900 + (is_small ? (int64_t)take_number(in, 2) : (int32_t)take_number(in, 4));
    int64_t steps = (int64_t)take_number(in, is_small ? 2 : 4);
    int64_t time = is_small ? steps * TICKS_PER_MINUTE : ticks_from_300ths(steps);
    if (day < DAY_1753 || day > DAY_LAST || time >= TICKS_PER_DAY)
        return false;
    value->integer = day * TICKS_PER_DAY + time;
    return true;
}

static bool decode_number(Type type, Text bytes, Value *value) {
    union {
        uint8_t tiny;
        int16_t small;
        int32_t integer;
        uint64_t word;
        float single;
        double real;
    } raw = {.word = 0};
    memcpy(&raw, bytes.data, bytes.size);
    if (type_rep(type) == REP_REAL)
        return isfinite(value->real = type.id == TYPE_REAL ? raw.single : raw.real);
    if (bytes.size == 8)
        value->integer = (int64_t)(type.id == TYPE_MONEY ? raw.word << 32 | raw.word >> 32 : raw.word);
    else if (bytes.size == 1)
        value->integer = type.id == TYPE_BIT ? raw.tiny != 0 : raw.tiny;
    else
        value->integer = bytes.size == 2 ? raw.small : raw.integer;
    return true;
}

static bool decode(Arena *arena, const IncomingType *type, Text bytes, Value *value) {
    TypeId id = type->type.id;
    if (type_rep(type->type) == REP_TEXT)
        return decode_text(arena, type->encoding, bytes, &value->text);
    if (id == TYPE_DECIMAL)
        return bytes.size && decode_decimal(type->type, bytes, value);
    if (id == TYPE_NULL || bytes.size != fixed_size(type->type))
        return false;
    if (id == TYPE_UNIQUEIDENTIFIER) {
        value->wide = guid_from_bytes((const uint8_t *)bytes.data);
        return true;
    }
    if (id == TYPE_DATETIME || id == TYPE_SMALLDATETIME)
        return decode_datetime(type->type, &(Reader){bytes}, value);
    return type_is_number(type->type) ? decode_number(type->type, bytes, value)
                                      : decode_calendar(type->type, &(Reader){bytes}, value);
}

static bool decode_variant(Arena *arena, Text bytes, Value *value) {
    Reader in = {bytes};
    WireType wire = take_number(&in, 1);
    Reader properties = {take_bytes(&in, take_number(&in, 1))};
    IncomingType base = {type_of(wire_fixed_type(wire, 0))};
    if (is_varying(wire))
        take_varying(&properties, wire, SHORT_MOST_BYTES, &base);
    else if (!base.type.id)
        base.type = take_scaled(&properties, wire);
    Value inner = {0};
    if (in.overran || properties.overran || bytes.size - in.at > SHORT_MOST_BYTES ||
        !decode(arena, &base, take_bytes(&in, bytes.size - in.at), &inner))
        return false;
    value->text = variant_make(arena, base.type, inner);
    return true;
}

bool incoming_value(Arena *arena, Reader *reader, const IncomingType *type, Value *value, Error *error) {
    Text bytes;
    *value = NULL_VALUE;
    if (!take_framed(arena, reader, type, &bytes) || reader->overran)
        return true;
    value->is_null = false;
    if (type->type.id == TYPE_VARIANT ? decode_variant(arena, bytes, value) : decode(arena, type, bytes, value))
        return true;
    if (type->encoding == AS_OTHER_CODE_PAGE)
        return error_set(error, ERR_NOT_SUPPORTED, "Text in code pages other than 1252 and UTF-8 is not supported.");
    return error_set(error, ERR_INVALID_PARAMETER_VALUE, "The client sent a value that is not a valid %s.",
                     type_spelling(arena, type->type));
}

Type incoming_type_holding(const IncomingType *type, Value value) {
    Type holding = type->type;
    if (holding.length > 0 && !value.is_null && text_length(holding, value.text) > (size_t)holding.length)
        holding.length = LENGTH_MAX;
    return holding;
}
