/* error_numbers.h: a name for each error number. */
#pragma once

typedef enum {
#define ERROR(name, value, severity, reach) ERR_##name = value,
#include "common/base/errors.inc"
#undef ERROR
} ErrorNumber;
