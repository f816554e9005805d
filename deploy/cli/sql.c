/* sql.c: `sixty sql` runs a script, or what is typed at its prompt. */
#include <stdlib.h>
#include <unistd.h>

#include "deploy/cli/command.h"
#include "deploy/cli/prompt.h"

static char *format_name;
static gboolean timed;

static bool find_format(OutputFormat *format) {
    static const char *const names[] = {[AS_TABLE] = "table", [AS_CSV] = "csv", [AS_JSON] = "json"};
    for (*format = 0; *format < COUNT_OF(names); ++*format)
        if (!format_name || strcmp(format_name, names[*format]) == 0)
            return true;
    return false;
}

static bool run_batch(const Script *script, void *options) { return print_batch(script, options) == BATCH_SUCCEEDED; }

static int run_sql(const char *folder) {
    bool interactive = !client_options.query && !client_options.file && isatty(STDIN_FILENO);
    PrintOptions options = {.timed = timed || interactive, .file = client_options.file};
    if (!find_format(&options.format))
        return command_misused("--format must be table, csv or json, not '%s'.", format_name);
    if (client_options.query && client_options.file)
        return command_misused("Give -Q or -i, not both.");
    Error error;
    g_autofree char *text = interactive ? NULL : script_read(client_options.query, client_options.file, &error);
    if ((!interactive && !text) || !client_connect(folder, &error))
        return command_failed("%s", error.message);
    bool succeeded = interactive ? prompt_run(&options) : script_for_each_batch(text, run_batch, &options);
    client_disconnect();
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command sql_command = {
    .name = "sql",
    .summary = "Run SQL, from a script or at a prompt",
    .example = "sixty sql -Q 'SELECT name FROM sys.tables' --format csv",
    .options =
        (const GOptionEntry[]){
            CLIENT_OPTION_ENTRIES,
            {"format", 0, 0, G_OPTION_ARG_STRING, &format_name, "table (default), csv or json", "FORMAT"},
            {"time", 0, 0, G_OPTION_ARG_NONE, &timed, "Print each batch's time, as the prompt always does"},
            {0},
        },
    .run = run_sql,
};
