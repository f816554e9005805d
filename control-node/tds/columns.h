/* columns.h: how each of our types travels: its description, and its values as the bytes that the client expects. */
#pragma once
#include <glib.h>

#include "control-node/session/reply.h"
#include "control-node/tds/protocol.h"

enum { SHORT_MOST_BYTES = 8000, DATE_BYTES = 3, OFFSET_BYTES = 2, GUID_BYTES = 16 };

/* What goes before a value's bytes. */
typedef enum {
    FRAME_NONE,    /* nothing: a fixed type */
    FRAME_BYTE,    /* a length of one byte, 0 for NULL */
    FRAME_SHORT,   /* of two bytes, all ones for NULL */
    FRAME_LONG,    /* of four bytes, 0 for NULL: sql_variant */
    FRAME_CHUNKED, /* the (max) types: a total of eight bytes, all ones for NULL, then chunks and an empty chunk */
} Frame;

typedef struct {
    Type type;
    WireType wire;
    Frame frame;
    uint32_t size;   /* in bytes: of every value, or for text and binary the declared most */
    bool as_utf16;   /* text, and dates for clients that lack their types */
    Dialect dialect; /* sql_variant only: for the values inside */
} WireColumn;

WireColumn wire_column(Type type, bool nullable, Dialect dialect);

/* The number or old date type that travels as `wire`, in `size` bytes if that has several. TYPE_NULL if none does. */
TypeId wire_fixed_type(WireType wire, uint32_t size);

uint32_t wire_time_bytes(int scale);

/* Appends the user type, flags and type, as TOKEN_COLUMNS and TOKEN_RETURN_VALUE hold them. */
void wire_describe(GString *out, const WireColumn *column, bool nullable);

/* Either `words`, whose low `size` bytes are the values, or `bytes`. NULL rows hold leftovers. */
typedef struct {
    const uint8_t *nulls;
    const uint64_t *words;
    const Text *bytes;
} WireValues;

WireValues wire_values(Arena *arena, const WireColumn *column, const Vector *vector);
