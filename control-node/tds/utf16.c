/* utf16.c: see utf16.h. */
#include "control-node/tds/utf16.h"

#include <unicode/ustring.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "TDS numbers and text are copied as they lie in memory");

enum { REPLACEMENT = 0xFFFD };

size_t utf16_encode_into(void *out, Text utf8) {
    UErrorCode status = U_ZERO_ERROR;
    int32_t units = 0;
    u_strFromUTF8WithSub(out, (int32_t)utf8.size, &units, utf8.data, (int32_t)utf8.size, REPLACEMENT, NULL, &status);
    return 2 * (size_t)units;
}

Text utf16_encode(Arena *arena, Text utf8) {
    char *out = arena_alloc(arena, 2 * utf8.size);
    return (Text){out, utf16_encode_into(out, utf8)};
}

Text utf16_decode(Arena *arena, Text utf16) {
    const void *source = (uintptr_t)utf16.data % 2 ? arena_copy(arena, utf16.data, utf16.size) : utf16.data;
    int32_t units = (int32_t)(utf16.size / 2), size = 0;
    char *out = arena_alloc(arena, 3 * (size_t)units + 1);
    UErrorCode status = U_ZERO_ERROR;
    u_strToUTF8WithSub(out, 3 * units + 1, &size, source, units, REPLACEMENT, NULL, &status);
    return (Text){out, (size_t)size};
}

Text utf16_prefix(Text utf16, size_t most_bytes) {
    if (utf16.size <= most_bytes)
        return utf16;
    size_t size = most_bytes & ~(size_t)1;
    bool splits_pair = size && ((uint8_t)utf16.data[size - 1] & 0xFC) == 0xD8;
    return (Text){utf16.data, size - 2 * splits_pair};
}
