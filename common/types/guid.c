/* guid.c: the order of a uniqueidentifier's bytes. */
#include "common/types/guid.h"

/* From the byte that counts most in a comparison to the one that counts least. */
static const uint8_t SIGNIFICANCE[16] = {10, 11, 12, 13, 14, 15, 8, 9, 6, 7, 4, 5, 0, 1, 2, 3};

/* Flipped, so that signed order is the bytes' order. */
#define TOP_BIT ((Uint128)1 << 127)

const uint8_t GUID_TEXT_PLACES[16] = {6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34};

Int128 guid_from_bytes(const uint8_t bytes[16]) {
    Uint128 guid = 0;
    for (int i = 0; i < 16; i++)
        guid = guid << 8 | bytes[SIGNIFICANCE[i]];
    return (Int128)(guid ^ TOP_BIT);
}

void guid_to_bytes(Int128 guid, uint8_t bytes[16]) {
    Uint128 bits = (Uint128)guid ^ TOP_BIT;
    for (int i = 15; i >= 0; i--, bits >>= 8)
        bytes[SIGNIFICANCE[i]] = (uint8_t)bits;
}
