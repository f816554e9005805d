/* error.h: why a statement failed, as its client will see it.
 * A function that can fail returns false or NULL and fills the caller's Error once, where the cause is known.
 * An Error owns no memory, so it can cross threads and report that memory ran out. */
#pragma once
#include "common/base/base.h"
#include "common/base/error_numbers.h"

typedef struct {
    int32_t number;   /* one of errors.inc, or the user's own from THROW */
    uint8_t severity; /* 0 until the session looks it up by number */
    uint8_t state;
    uint32_t line; /* in the batch, from 1; 0 means the line of the statement that is running */
    char message[1024];
} Error;

/* Both always return false, so failing is one statement: `return error_set(...)`. */
bool error_set(Error *error, int32_t number, const char *format, ...) PRINTF_LIKE(3, 4);
bool error_set_at(Error *error, uint32_t line, int32_t number, const char *format, ...) PRINTF_LIKE(4, 5);

/* How much of the client's work an error ends. */
typedef enum {
    ENDS_STATEMENT, /* the batch goes on, unless XACT_ABORT is on */
    ENDS_SCOPE,     /* found when compiling: ends the batch or procedure, and leaves the transaction open */
    ENDS_BATCH,     /* ends the batch and rolls back */
} ErrorReach;

uint8_t error_severity(int32_t number);
ErrorReach error_reach(int32_t number);
