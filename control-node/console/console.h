/* console.h: the web console, /health and /metrics, over HTTP on the loopback address. */
#pragma once
#include "control-node/session/session.h"

typedef struct Console Console;

/* Serves on a thread of its own, at the port that it last had if that is free. NULL on an error. */
Console *console_start(const Warehouse *warehouse, Error *error);

/* Cancels what the console is running, and waits until its sessions are closed. */
void console_stop(Console *console);
