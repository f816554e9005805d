/* explain.c: `sixty explain` draws the plan of each batch of a script. Only --analyze runs it. */
#include <stdlib.h>

#include "deploy/cli/command.h"
#include "deploy/cli/plan_tree.h"
#include "deploy/cli/printer.h"
#include "deploy/cli/terminal.h"

enum { USUAL_COLUMNS = 120, USUAL_SQL_LINES = 3 };

static gboolean full, as_xml, operators, analyze;

typedef struct {
    Listener listener;
    const Script *script;
    GString *out;
    bool has_plan;
} Explainer;

static void on_plan(Listener *listener, const Text *cells) {
    Explainer *explainer = (Explainer *)listener;
    TreeStyle style = {terminal_columns() ? terminal_columns() : USUAL_COLUMNS, full ? SIZE_MAX : USUAL_SQL_LINES,
                       operators};
    if (as_xml)
        g_string_append_len(explainer->out, cells[0].data, (gssize)cells[0].size);
    explainer->has_plan |= as_xml || plan_tree_draw(explainer->out, cells[0], style);
}

static void on_message(Listener *listener, const ServerMessage *message) {
    if (message->severity > 10)
        print_server_error(message, ((Explainer *)listener)->script, client_options.file);
}

static bool explain_batch(const Script *script, void *context UNUSED) {
    g_autoptr(GString) out = g_string_new("");
    g_autofree char *batch = g_strconcat(analyze ? "EXPLAIN ANALYZE " : "EXPLAIN ", script->batch->str, NULL);
    Explainer explainer = {{.row = on_plan, .message = on_message}, script, out};
    if (client_run(batch, &explainer.listener) != BATCH_SUCCEEDED)
        return false;
    if (!explainer.has_plan)
        command_failed("The server returned no plan.");
    terminal_write(out);
    return explainer.has_plan;
}

static int run_explain(const char *folder) {
    if (!client_options.query == !client_options.file)
        return command_misused("Give the statement with either -Q or -i.");
    Error error;
    g_autofree char *text = script_read(client_options.query, client_options.file, &error);
    if (!text || !client_connect(folder, &error))
        return command_failed("%s", error.message);
    bool succeeded = script_for_each_batch(text, explain_batch, NULL);
    client_disconnect();
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command explain_command = {
    .name = "explain",
    .summary = "Draw the steps and data movement of a statement",
    .example = "sixty explain -Q 'SELECT region, COUNT(*) FROM customer GROUP BY region'",
    .options =
        (const GOptionEntry[]){
            CLIENT_OPTION_ENTRIES,
            {"full", 0, 0, G_OPTION_ARG_NONE, &full, "Show all of each step's SQL"},
            {"operators", 0, 0, G_OPTION_ARG_NONE, &operators, "Show each step's operators and expected rows"},
            {"analyze", 0, 0, G_OPTION_ARG_NONE, &analyze, "Run it, undo its changes, and show what each step did"},
            {"xml", 0, 0, G_OPTION_ARG_NONE, &as_xml, "Print the plan's XML instead"},
            {0},
        },
    .run = run_explain,
};
