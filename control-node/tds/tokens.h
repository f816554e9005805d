/* tokens.h: appends the tokens of a reply, other than columns and rows, to a buffer. */
#pragma once
#include <glib.h>

#include "common/base/error.h"
#include "common/types/type.h"
#include "control-node/tds/protocol.h"

enum { COLLATION_BYTES = 5 };

/* The low `size` bytes, least first. */
static inline void put_number(GString *out, uint64_t number, size_t size) {
    g_string_append_len(out, (const char *)&number, (gssize)size);
}

/* UTF-16 after a one-byte count, cut to fit. */
void put_name(GString *out, const char *name);

/* The COLLATION_BYTES by which clients know how text is encoded and compared. */
const char *collation_on_wire(Collation collation, bool utf8);

typedef struct {
    TdsToken token;
    uint16_t status, command;
    uint64_t count;
} Done;

void token_done(GString *out, Done done);
void token_message(GString *out, const Error *error, const char *procedure);
void token_return_status(GString *out, int32_t status);

void token_name_changed(GString *out, EnvironmentChange change, const char *name);
void token_bytes_changed(GString *out, EnvironmentChange change, Text new_value, Text old_value);

/* The whole answer to PRELOGIN, and all but the DONE of the answer to an accepted login. */
void token_prelogin(GString *out, Encryption encryption);
void token_welcome(GString *out, Dialect dialect, uint32_t version, const char *database, uint32_t packet_bytes);
