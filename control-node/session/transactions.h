/* transactions.h: SQL Server's rules over the catalog's transactions: nesting counts, names and doom. */
#pragma once
#include "control-node/session/state.h"

StatementRunner run_begin, run_commit, run_rollback, run_save;

void session_begin(Session *session);
void session_begin_implicitly(Frame *frame); /* if SET IMPLICIT_TRANSACTIONS asks for it */

/* These end the transaction at every level, and do nothing if there is none. */
MUST_CHECK bool session_commit(Session *session, Error *error);
void session_roll_back(Session *session);

/* From now on an open transaction can only read and roll back. With `release`, its work is undone and its locks are
 * freed at once, so that the other side of a deadlock goes on. */
void session_doom(Session *session, bool release);
bool session_refuse_doomed(Error *error);
