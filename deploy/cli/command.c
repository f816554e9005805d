/* command.c: what commands share. */
#include "deploy/cli/command.h"

#include <stdio.h>

static PRINTF_LIKE(1, 0) void complain(const char *format, va_list arguments) {
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    fflush(stdout);
    fprintf(stderr, "sixty: %s\n", message);
}

int command_failed(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

int command_misused(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return EXIT_USAGE;
}

bool command_read_number(const char *flag, const char *text, uint32_t most, uint32_t *number, Error *error) {
    guint64 value = *number;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, most, &value, NULL))
        return error_set(error, ERR_SETUP, "%s takes a number from 1 to %u, not \"%s\".", flag, most, text);
    *number = value;
    return true;
}
