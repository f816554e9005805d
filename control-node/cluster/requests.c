/* requests.c: how other threads get at the compute nodes. */
#include "control-node/cluster/members.h"

enum { RETURN_GRACE_US = 5 * G_USEC_PER_SEC };

bool cluster_enter(Cluster *cluster, const atomic_bool *cancelled, Error *error) {
    pthread_mutex_lock(&cluster->lock);
    while (cluster->holder && !cluster->closed && !(cancelled && *cancelled))
        pthread_cond_wait(&cluster->changed, &cluster->lock);
    bool held = cluster->holder, paused = cluster->paused;
    cluster->users += !held && !paused;
    pthread_mutex_unlock(&cluster->lock);
    if (held)
        return cancelled_error(error);
    return !paused || error_set(error, ERR_PAUSED, "The warehouse is paused. `sixty resume` starts its compute nodes.");
}

void cluster_leave(Cluster *cluster) {
    pthread_mutex_lock(&cluster->lock);
    if (--cluster->users == 0 && cluster->holder)
        pthread_cond_broadcast(&cluster->changed);
    pthread_mutex_unlock(&cluster->lock);
}

bool cluster_await_nodes(Cluster *cluster, uint64_t nodes, const atomic_bool *cancelled, Error *error) {
    bool ok = true;
    pthread_mutex_lock(&cluster->lock);
    for (uint64_t away; ok && (away = nodes & ~cluster->joined & ~bit_of(CONTROL_NODE));) {
        uint32_t node = lowest_bit(away);
        if (cancelled && *cancelled)
            ok = cancelled_error(error);
        else if (cluster->closed || g_get_monotonic_time() > cluster->members[node].away_since_us + RETURN_GRACE_US)
            ok = error_set(error, ERR_UNAVAILABLE, "Node %u of the warehouse is not available. See `sixty status`.",
                           node);
        else
            pthread_cond_wait(&cluster->changed, &cluster->lock);
    }
    pthread_mutex_unlock(&cluster->lock);
    return ok;
}

static bool ask_nodes(Cluster *cluster, uint64_t nodes, NodeMessage request, PartTally *tally, Error *error) {
    Call *calls[MOST_NODES + 1] = {0};
    bool ok = cluster_await_nodes(cluster, nodes, NULL, error);
    FOR_EACH_BIT (node, nodes) {
        Link *link = ok ? dms_link(cluster->dms, node) : NULL;
        ok = ok && (link || node_lost_error(error, node));
        calls[node] = ok ? call_start(link, request) : NULL;
        link_unref(link);
    }
    FOR_EACH_BIT (node, nodes) {
        const Frame *answer = ok ? call_wait(calls[node], NULL, 0, error) : NULL;
        ok = answer != NULL;
        if (ok && tally && answer->message->body_case == NODE_MESSAGE__BODY_TALLY) {
            tally->rows += answer->message->tally->rows;
            tally->bytes += answer->message->tally->bytes;
        }
        g_clear_pointer(&calls[node], call_free);
    }
    return ok;
}

bool cluster_ask(Cluster *cluster, uint64_t distributions, NodeMessage request, PartTally *tally, Error *error) {
    if (!cluster_enter(cluster, NULL, error))
        return false;
    bool ok = ask_nodes(cluster, owners_of(distributions, cluster->node_count), request, tally, error);
    cluster_leave(cluster);
    return ok;
}

void removal_free(void *removal) {
    frame_free(((Removal *)removal)->order);
    g_free(removal);
}

/* Nodes that are about to be stopped might drop an order unread, so none is sent while they are held.
 * Nor is any during a backup, whose catalog may still name the parts. */
void cluster_send_removals(Cluster *cluster) {
    for (uint32_t count = cluster->holder || cluster->backups ? 0 : cluster->removals.length; count > 0; count--) {
        Removal *removal = g_queue_pop_head(&cluster->removals);
        FOR_EACH_BIT (node, removal->nodes & cluster->joined)
            link_send(cluster->members[node].link, removal->order->message);
        if (removal->nodes &= ~cluster->joined)
            g_queue_push_tail(&cluster->removals, removal);
        else
            removal_free(removal);
    }
}

void cluster_order_removal(Cluster *cluster, PartRemoval *removal) {
    SCOPED_ARENA(arena);
    Frame *order = frame_copy(&(Frame){.bytes = frame_head(&arena, &NODE_MESSAGE(REMOVE, .remove = removal), 0)});
    pthread_mutex_lock(&cluster->lock);
    g_queue_push_tail(&cluster->removals,
                      g_memdup2(&(Removal){order, compute_nodes(cluster->node_count)}, sizeof(Removal)));
    cluster_send_removals(cluster);
    pthread_mutex_unlock(&cluster->lock);
}
