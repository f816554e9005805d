/* guid.h: between a uniqueidentifier's value and its 16 bytes as TDS and CAST(... AS binary) lay them out. */
#pragma once
#include "common/base/base.h"

Int128 guid_from_bytes(const uint8_t bytes[16]);
void guid_to_bytes(Int128 guid, uint8_t bytes[16]);

/* Its text, and where in that each byte's two digits lie. */
#define GUID_ZERO_TEXT "00000000-0000-0000-0000-000000000000"
enum { GUID_TEXT_SIZE = sizeof GUID_ZERO_TEXT - 1 };
extern const uint8_t GUID_TEXT_PLACES[16];
