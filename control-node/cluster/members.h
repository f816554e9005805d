/* members.h: what the cluster's own files and dispatch.c share. */
#pragma once
#include <pthread.h>

#include "common/net/call.h"
#include "control-node/cluster/cluster.h"
#include "dms/dms.h"

typedef struct {
    Link *link; /* NULL while it is away */
    uint16_t port;
    int64_t away_since_us;
    uint32_t silent_seconds; /* the loop's thread's */
    GSList *removals;        /* of Frame: orders that wait for its return */
} Member;

struct Cluster {
    const Settings *settings;
    Loop *loop;
    Network *network;
    Dms *dms;
    atomic_uint node_count, turn;

    pthread_mutex_t lock;   /* taken before any of the dms */
    pthread_cond_t changed; /* anything below, or someone's `cancelled` */
    Member members[MOST_NODES + 1];
    uint64_t joined;
    Catalog *catalog; /* while open */
    atomic_bool closed;
    uint32_t errands; /* for the command line, under way */

    /* For small queries, then for large ones. */
    int64_t claimed_bytes[2]; /* of each node's memory, by those that run */
    GQueue queues[2];
};

/* Gives nodes that have just gone a little while to come back. `cancelled` may be NULL. */
MUST_CHECK bool cluster_await_nodes(Cluster *cluster, uint64_t nodes, const atomic_bool *cancelled, Error *error);

/* Asks each of the nodes at once, and waits for all. `tally`, unless NULL, gets the sum of their answers. */
MUST_CHECK bool cluster_ask(Cluster *cluster, uint64_t nodes, NodeMessage request, PartTally *tally, Error *error);

/* Sends a removal to every node, now or when it returns. */
void cluster_order_removal(Cluster *cluster, PartRemoval *removal);

/* admission.c: queries queue when the nodes' memory is spoken for. */

int64_t admission_estimate(const Cluster *cluster, const Plan *plan, const Routes *routes);
MUST_CHECK bool admission_enter(Cluster *cluster, int64_t bytes, const atomic_bool *cancelled, Error *error);
void admission_leave(Cluster *cluster, int64_t bytes);

/* check.c: answers `sixty check`. It takes long. */
void check_parts(Cluster *cluster, Catalog *catalog, Link *link, const NodeMessage *request);
