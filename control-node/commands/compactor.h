/* compactor.h: a background thread that merges small parts and applies deletes, so that scans stay fast. */
#pragma once
#include "control-node/session/session.h"

typedef struct Compactor Compactor;

/* After catalog_start. `warehouse` must outlive it. */
Compactor *compactor_start(const Warehouse *warehouse);

/* Cancels what it is doing and waits. Before catalog_close. */
void compactor_stop(Compactor *compactor);
