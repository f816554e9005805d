/* compile_check.h: finds wrong columns, types and clauses before any of a program runs, as SQL Server's compiler does.
 * It passes over statements whose tables do not exist yet, and stops at the first one that may change what names mean.
 */
#pragma once
#include "control-node/session/frame.h"

/* For a frame that has not started. */
MUST_CHECK bool check_program(Frame *frame, Error *error);

/* For the CREATE or ALTER of a routine, outside any statement. */
MUST_CHECK bool check_routine(Frame *frame, const AstModule *module, Error *error);
