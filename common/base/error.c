#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>

static void fill(Error *error, uint32_t line, int32_t number, const char *format, va_list arguments) {
    error->number = number;
    error->severity = 0;
    error->state = 1;
    error->line = line;
    vsnprintf(error->message, sizeof error->message, format, arguments);
}

bool error_set(Error *error, int32_t number, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fill(error, 0, number, format, arguments);
    va_end(arguments);
    return false;
}

bool error_set_at(Error *error, uint32_t line, int32_t number, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fill(error, line, number, format, arguments);
    va_end(arguments);
    return false;
}

uint8_t error_severity(int32_t number) {
    switch (number) {
#define ERROR(name, value, severity, reach)                                                                            \
    case value:                                                                                                        \
        return severity;
#include "common/base/errors.inc"
#undef ERROR
    default:
        return 16;
    }
}

ErrorReach error_reach(int32_t number) {
    switch (number) {
#define ERROR(name, value, severity, reach)                                                                            \
    case value:                                                                                                        \
        return ENDS_##reach;
#include "common/base/errors.inc"
#undef ERROR
    default:
        return ENDS_STATEMENT;
    }
}
