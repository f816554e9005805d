/* startup.h: runs the procedures that sp_procoption marked, each in a session of its own. Messages go to the log. */
#pragma once
#include "control-node/session/session.h"

typedef struct Startup Startup;

/* Returns at once. Call it when the warehouse can run queries. */
Startup *startup_begin(const Warehouse *warehouse);

/* Cancels those that still run, and waits for them. */
void startup_end(Startup *startup);
