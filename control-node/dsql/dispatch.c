/* dispatch.c: see dispatch.h. */
#include "control-node/dsql/dispatch.h"

#include "control-node/cluster/members.h"

/* A user function may run queries in the middle of one. They go on its claim, or they could wait for it for ever. */
static _Thread_local bool holds_claim;

uint32_t cluster_node_count(const Cluster *cluster) { return cluster->node_count; }

static bool lead_on_nodes(Cluster *cluster, const Lead *lead, Error *error) {
    return cluster_await_nodes(cluster, lead->routes.nodes, lead->cancelled, error) &&
           dms_lead(cluster->dms, lead, error);
}

static bool lead_with_claim(Cluster *cluster, const Lead *lead, Error *error) {
    int64_t claim = admission_estimate(cluster, lead->plan, &lead->routes);
    if (!admission_enter(cluster, claim, lead->cancelled, error))
        return false;
    holds_claim = true;
    bool ok = lead_on_nodes(cluster, lead, error);
    holds_claim = false;
    admission_leave(cluster, claim);
    return ok;
}

bool dispatch_run(Cluster *cluster, Dispatch *dispatch, Error *error) {
    static const atomic_bool never;
    SCOPED_ARENA(arena);
    Lead lead = {.plan = dispatch->plan,
                 .turn = cluster->turn++,
                 .client = dispatch->client,
                 .host = dispatch->host,
                 .cancelled = dispatch->cancelled ? dispatch->cancelled : &never,
                 .arena = dispatch->arena};
    if (!routes_find(&arena, lead.plan, cluster->node_count, lead.turn, &lead.routes, error))
        return false;
    if (lead.routes.writes)
        lead.written = dispatch->written = NEW_ARRAY(dispatch->arena, Part *, lead.routes.target_count);
    if (lead.routes.nodes == bit_of(CONTROL_NODE))
        return dms_lead(cluster->dms, &lead, error);
    return holds_claim ? lead_on_nodes(cluster, &lead, error) : lead_with_claim(cluster, &lead, error);
}

void dispatch_wake(Cluster *cluster) {
    pthread_mutex_lock(&cluster->lock);
    pthread_cond_broadcast(&cluster->changed);
    pthread_mutex_unlock(&cluster->lock);
    dms_notice_cancels(cluster->dms);
}

bool dispatch_make_durable(Cluster *cluster, Part *const *parts, uint32_t count, Error *error) {
    SCOPED_ARENA(arena);
    NodeParts list = NODE_PARTS__INIT;
    uint64_t distributions = 0;
    list.parts = RAW_ARRAY(&arena, Part *, count);
    for (uint32_t i = 0; i < count; i++) {
        Part bare = PART__INIT;
        bare.id = parts[i]->id;
        bare.stored_in = parts[i]->stored_in;
        distributions |= bare.stored_in;
        if (bare.stored_in)
            list.parts[list.n_parts++] = arena_copy(&arena, &bare, sizeof bare);
    }
    return !distributions || cluster_ask(cluster, owners_of(distributions, cluster->node_count),
                                         NODE_MESSAGE(MAKE_DURABLE, .make_durable = &list), NULL, error);
}

static void remove_parts(Cluster *cluster, const uint64_t *part_ids, uint32_t count, uint64_t sweep_below) {
    PartRemoval removal = PART_REMOVAL__INIT;
    removal.part_ids = (uint64_t *)part_ids;
    removal.n_part_ids = count;
    removal.sweep_below = sweep_below;
    cluster_order_removal(cluster, &removal);
}

void dispatch_drop_parts(Cluster *cluster, const uint64_t *part_ids, uint32_t count) {
    if (count)
        remove_parts(cluster, part_ids, count, 0);
}

void dispatch_sweep_parts(Cluster *cluster, const uint64_t *live_ids, uint32_t count, uint64_t below_id) {
    if (below_id)
        remove_parts(cluster, live_ids, count, below_id);
}
