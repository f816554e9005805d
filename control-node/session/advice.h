/* advice.h: the system procedures behind `sixty advise` and `sixty bench`. */
#pragma once
#include "control-node/session/system_procedures.h"

/* NULL if there is none. */
const SystemProcedure *advice_procedure_find(const char *name);
