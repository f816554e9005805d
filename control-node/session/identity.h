/* identity.h: who a session is: its login, EXECUTE AS, and the built-ins that tell. */
#pragma once
#include "control-node/session/state.h"

/* Makes the new transaction the login's, and enters the database that it asked for or its default one. */
MUST_CHECK bool session_log_in(Session *session, Error *error);

/* Enters a database, if the session's login or user may. */
MUST_CHECK bool session_use(Session *session, const char *database, Error *error);

/* A permission on the current database. */
MUST_CHECK bool session_require(Session *session, Permission permission, Error *error);

StatementRunner run_execute_as, run_revert;

typedef enum {
    ASK_LOGIN_NAME,
    ASK_LOGIN_ID,
    ASK_USER_NAME,
    ASK_USER_ID,
    ASK_IS_MEMBER,
    ASK_IS_ADMIN,
    ASK_HAS_DATABASE,
    ASK_HAS_PERMISSION,
} IdentityQuestion;

/* The arguments are those of SUSER_NAME, SUSER_ID, USER_NAME, USER_ID, IS_MEMBER, IS_SRVROLEMEMBER, HAS_DBACCESS and
 * HAS_PERMS_BY_NAME. Text is put in `arena`. */
Value identity_answer(Session *session, IdentityQuestion question, Arena *arena, const Typed *args, uint32_t count);
