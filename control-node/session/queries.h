/* queries.h: the statements that read and write tables. */
#pragma once
#include "control-node/session/state.h"

StatementRunner run_select, run_explain;
StatementRunner run_command;        /* writes and DDL */
StatementRunner run_insert_results; /* INSERT ... EXEC */
