/* health.h: how the warehouse is doing, for monitors. They do not log in, so nothing here names a user's data. */
#pragma once
#include "control-node/console/http.h"
#include "control-node/session/session.h"

/* {"state", "nodes": [{"id", "online", "distributions"}]}, with status 503 while a node is missing. */
void health_serve(const Warehouse *warehouse, Request *request);

/* In Prometheus's text format. */
void metrics_serve(const Warehouse *warehouse, Request *request);
