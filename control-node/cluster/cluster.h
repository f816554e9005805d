/* cluster.h: the control node's view of the compute nodes: who has joined, who is alive, who owns which distribution.
 * Queries reach the nodes through control-node/dsql/dispatch.h. */
#pragma once
#include "common/base/settings.h"

typedef struct Cluster Cluster;

/* Starts to listen for compute nodes, on a thread of its own. `settings` must outlive it. NULL on an error. */
Cluster *cluster_start(const Settings *settings, Error *error);

/* Call it when no query runs any more. */
void cluster_stop(Cluster *cluster);
