/* reader.h: takes a client's message apart.
 * Reading past the end gives zeros and sets `overran`, so a decoder checks once, when it is done. */
#pragma once
#include <string.h>

#include "common/base/error.h"
#include "control-node/tds/utf16.h"

typedef struct {
    Text message;
    size_t at;
    bool overran;
} Reader;

static inline Text take_bytes(Reader *reader, size_t size) {
    if (reader->at > reader->message.size || size > reader->message.size - reader->at) {
        reader->overran = true;
        return TEXT("");
    }
    reader->at += size;
    return (Text){reader->message.data + reader->at - size, size};
}

/* Of at most 8 bytes, least first. */
static inline uint64_t take_number(Reader *reader, size_t size) {
    Text bytes = take_bytes(reader, size);
    uint64_t number = 0;
    if (bytes.size)
        memcpy(&number, bytes.data, size);
    return number;
}

/* UTF-16 after a one-byte count. */
static inline const char *take_name(Arena *arena, Reader *reader) {
    return utf16_decode(arena, take_bytes(reader, 2 * take_number(reader, 1))).data;
}

static inline bool ended_in_time(const Reader *reader, const char *what, Error *error) {
    return !reader->overran || error_set(error, ERR_PROTOCOL, "The client's %s message is cut short.", what);
}
