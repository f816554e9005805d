/* request.h: reads the messages that clients send. Nothing in them is trusted. All text is put in `arena`. */
#pragma once
#include "common/base/list.h"
#include "control-node/session/session.h"
#include "control-node/tds/protocol.h"
#include "control-node/tds/reader.h"

MUST_CHECK bool request_read_prelogin(Text message, Encryption *wanted, Error *error);

typedef struct {
    uint32_t version, packet_bytes;
    bool wants_utf8, uses_integrated_security, changes_password;
    const char *host, *user, *application, *database;
    Text password;
} LoginRequest;

MUST_CHECK bool request_read_login(Arena *arena, Text message, LoginRequest *login, Error *error);

/* The UTF-8 text of a batch. */
MUST_CHECK bool request_read_batch(Arena *arena, Text message, Text *sql, Error *error);

/* A driver's begin, commit, rollback or save, as the statements that do the same. */
MUST_CHECK bool request_read_transaction(Arena *arena, Text message, Text *sql, Error *error);

typedef struct {
    const char *procedure;
    LIST(Argument) arguments;
} RemoteCall;

/* A message of remote calls holds one or more, after its headers. Each read takes the next. */
Reader request_after_headers(Text message);
MUST_CHECK bool request_read_call(Arena *arena, Reader *reader, RemoteCall *call, Error *error);
