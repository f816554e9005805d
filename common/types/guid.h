/* guid.h: between a uniqueidentifier's value and its 16 bytes as TDS and CAST(... AS binary) lay them out. */
#pragma once
#include "common/base/base.h"

Int128 guid_from_bytes(const uint8_t bytes[16]);
void guid_to_bytes(Int128 guid, uint8_t bytes[16]);
