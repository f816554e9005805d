/* client.h: the command line's connection to a warehouse, through FreeTDS. A process has one at a time. */
#pragma once
#include <glib.h>

#include "common/base/error.h"

typedef enum { CELL_TEXT, CELL_NUMBER, CELL_BIT } CellKind;

typedef struct {
    const char *name;
    CellKind kind;
} Heading;

typedef struct {
    int number, severity, state, line;
    const char *text, *procedure;
} ServerMessage;

/* Hears what a batch sends back, in order. Any member may be NULL. What it is given lasts only for the call. */
typedef struct Listener Listener;
struct Listener {
    void (*columns)(Listener *listener, const Heading *headings, int count);
    void (*row)(Listener *listener, const Text *cells); /* UTF-8; a NULL has no `data` */
    void (*done)(Listener *listener, int64_t count);    /* ends a statement; -1 if it has no count */
    void (*message)(Listener *listener, const ServerMessage *message);
    void (*waiting)(Listener *listener); /* about once a second while the server is silent */
};

typedef enum { BATCH_SUCCEEDED, BATCH_FAILED, BATCH_CANCELLED, BATCH_DISCONNECTED } BatchOutcome;

/* What -S, -U, -d, -Q and -i have said. */
typedef struct {
    char *server, *user, *database, *query, *file;
} ClientOptions;

extern ClientOptions client_options;

/* For a Command's options. */
// clang-format off
#define CLIENT_OPTION_ENTRIES \
    {"query", 'Q', 0, G_OPTION_ARG_FILENAME, &client_options.query, "Take the SQL from TEXT", "TEXT"}, \
    {"input", 'i', 0, G_OPTION_ARG_FILENAME, &client_options.file, "Take the SQL from FILE; - is standard input", "FILE"}, \
    CONNECTION_OPTION_ENTRIES
#define CONNECTION_OPTION_ENTRIES \
    {"database", 'd', 0, G_OPTION_ARG_FILENAME, &client_options.database, "Start in this database (default: dw)", "NAME"}, \
    {"server", 'S', 0, G_OPTION_ARG_FILENAME, &client_options.server, "Connect here, and not to the warehouse in --dir", "HOST[,PORT]"}, \
    {"user", 'U', 0, G_OPTION_ARG_FILENAME, &client_options.user, "Log in as NAME (default: sa)", "NAME"}
// clang-format on

/* Connects as `client_options` say. From then on Ctrl-C cancels the running batch and does not end the process. */
MUST_CHECK bool client_connect(const char *folder, Error *error);
void client_disconnect(void);

const char *client_database(void);

/* Runs one batch to its end. A lost connection is reported on standard error. */
BatchOutcome client_run(const char *batch, Listener *listener);

/* Appends to a file of an upload: see common/files/upload.h. */
BatchOutcome client_upload(const char *token, int32_t file, Text bytes, Listener *listener);

/* Whether Ctrl-C was pressed since the last call. */
bool client_take_interrupt(void);
