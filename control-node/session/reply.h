/* reply.h: what a session tells its client, whatever the protocol. All calls come from the thread that runs the batch.
 * They wait while the client is slow. Once it has gone or cancelled, they do nothing. */
#pragma once
#include "common/vector/batch.h"

typedef struct {
    const char *name; /* "" if it has none */
    Type type;
    bool nullable;
} ResultColumn;

typedef enum {
    COMMAND_OTHER,
    COMMAND_SELECT,
    COMMAND_SELECT_INTO,
    COMMAND_INSERT,
    COMMAND_UPDATE,
    COMMAND_DELETE,
    COMMAND_MERGE,
    COMMAND_CREATE_TABLE,
    COMMAND_EXECUTE,
} Command;

typedef struct {
    Command command;
    bool failed, has_count;
    bool in_procedure;
    uint64_t count;
} Completion;

typedef enum { TRANSACTION_BEGAN, TRANSACTION_COMMITTED, TRANSACTION_ROLLED_BACK } TransactionEvent;

typedef struct Reply Reply;
struct Reply {
    void (*columns)(Reply *reply, const ResultColumn *columns, uint32_t count);
    void (*rows)(Reply *reply, Batch *batch);
    /* Ends a statement. The protocol itself marks the last one of a batch, and supplies one if there was none. */
    void (*done)(Reply *reply, Completion completion);
    /* An error, or with severity 10 or less a message. `procedure` may be NULL. */
    void (*message)(Reply *reply, const Error *error, const char *procedure);
    void (*return_status)(Reply *reply, int32_t status);
    void (*database_changed)(Reply *reply, const char *name);
    void (*transaction_changed)(Reply *reply, TransactionEvent event, uint64_t id);
    void (*flush)(Reply *reply); /* sends what has been held back; may be NULL */
};
