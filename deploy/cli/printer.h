/* printer.h: runs batches and prints what comes back. Results go to standard output and errors to standard error.
 * So do counts and PRINT messages, unless the format is a table, so that CSV and JSON stay pure. */
#pragma once
#include "deploy/cli/client.h"
#include "deploy/cli/script.h"

typedef enum { AS_TABLE, AS_CSV, AS_JSON } OutputFormat;

typedef struct {
    OutputFormat format;
    bool timed;
    const char *file; /* names the place of an error; NULL to give only the line within its batch */
} PrintOptions;

BatchOutcome print_batch(const Script *script, const PrintOptions *options);

/* An error as SQL Server's tools show it, with the line of the script that it names. */
void print_server_error(const ServerMessage *message, const Script *script, const char *file);
