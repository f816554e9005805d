/* utilities.h: WAITFOR and DBCC. */
#pragma once
#include "control-node/session/state.h"

StatementRunner run_waitfor, run_dbcc, run_kill;
