/* resize.h: scaling from T-SQL, by Synapse's service objectives. It runs `sixty scale`, and remembers how that went. */
#pragma once
#include "control-node/cluster/cluster.h"

typedef enum { RESIZE_RUNNING, RESIZE_COMPLETED, RESIZE_FAILED } ResizeState;

typedef struct {
    Int128 id;
    char database[4 * 128 + 1];
    const char *objective;
    uint32_t nodes;
    ResizeState state;
    int64_t started_us, changed_us; /* since 1970 */
    int32_t pid;
} Resize;

typedef LIST(Resize) ResizeList;

/* Returns once it has begun. Fails for an unknown objective, or while another resize runs. */
MUST_CHECK bool cluster_resize(Cluster *cluster, const char *database, const char *objective, Error *error);

/* The newest few since the control node started. */
ResizeList cluster_resizes(Cluster *cluster, Arena *arena);

/* The objective that was last set, if the node count still fits it, and otherwise the largest that it reaches. */
const char *cluster_objective(Cluster *cluster);
