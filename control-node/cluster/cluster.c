/* cluster.c: lets compute nodes join, notices when they die or hang, and answers the command line. */
#include "common/base/daemon.h"
#include "common/base/log.h"
#include "control-node/cluster/members.h"

enum {
    /* Counted in our own ticks, so that a stall of this process is not held against the nodes. */
    MOST_SILENT_SECONDS = 12,
    RETURN_GRACE_US = 5 * G_USEC_PER_SEC,
};

/* A request of the command line that is served in the background. */
typedef struct {
    Cluster *cluster;
    Catalog *catalog;
    Link *link;
    Frame *frame;
} Errand;

static void send_roster(Cluster *cluster) {
    uint32_t ports[MOST_NODES + 1] = {0};
    NodeRoster roster = NODE_ROSTER__INIT;
    roster.ports = ports;
    roster.n_ports = cluster->node_count + 1;
    roster.newest_query = dms_newest_query(cluster->dms);
    FOR_EACH_BIT (node, cluster->joined)
        ports[node] = cluster->members[node].port;
    FOR_EACH_BIT (node, cluster->joined)
        link_send(cluster->members[node].link, &NODE_MESSAGE(ROSTER, .roster = &roster));
}

static void admit(Cluster *cluster, Link *link, const NodeJoin *join) {
    uint32_t node = link_peer(link);
    Member *member = &cluster->members[node];
    pthread_mutex_lock(&cluster->lock);
    /* A node tries again soon, by when its old link has been cleared away. */
    if (member->link || node > cluster->node_count || join->node_count != cluster->node_count) {
        link_close(member->link ? member->link : link);
        link_close(link);
    } else {
        log_line("Node %u joined.", node);
        GSList *removals = member->removals;
        *member = (Member){link_ref(link), join->port};
        cluster->joined |= bit_of(node);
        send_roster(cluster);
        for (GSList *item = removals; item; item = item->next)
            link_send(link, ((Frame *)item->data)->message);
        g_slist_free_full(removals, (GDestroyNotify)frame_free);
        dms_set_link(cluster->dms, node, link);
    }
    pthread_cond_broadcast(&cluster->changed);
    pthread_mutex_unlock(&cluster->lock);
}

static void on_closed(void *owner, Link *link) {
    Cluster *cluster = owner;
    uint32_t node = link_peer(link);
    Member *member = &cluster->members[node];
    pthread_mutex_lock(&cluster->lock);
    if (member->link == link) {
        log_line("Node %u left.", node);
        dms_set_link(cluster->dms, node, NULL);
        g_clear_pointer(&member->link, link_unref);
        member->away_since_us = g_get_monotonic_time();
        cluster->joined &= ~bit_of(node);
        send_roster(cluster);
    }
    pthread_mutex_unlock(&cluster->lock);
    dms_link_closed(cluster->dms, link);
}

static void on_second(void *owner) {
    Cluster *cluster = owner;
    FOR_EACH_BIT (node, cluster_joined_nodes(cluster)) {
        if (++cluster->members[node].silent_seconds > MOST_SILENT_SECONDS) {
            log_line("Node %lu has been silent for %d seconds.", node, MOST_SILENT_SECONDS);
            link_close(cluster->members[node].link);
        }
    }
    pthread_cond_broadcast(&cluster->changed); /* for those who wait out a grace period */
}

static void run_errand(void *argument) {
    g_autofree Errand *errand = argument;
    Cluster *cluster = errand->cluster;
    check_parts(cluster, errand->catalog, errand->link, errand->frame->message);
    frame_free(errand->frame);
    link_unref(errand->link);
    pthread_mutex_lock(&cluster->lock);
    cluster->errands--;
    pthread_cond_broadcast(&cluster->changed);
    pthread_mutex_unlock(&cluster->lock);
}

static void serve_command_line(Cluster *cluster, Link *link, const Frame *frame) {
    ClusterStatus status = CLUSTER_STATUS__INIT;
    Error error;
    pthread_mutex_lock(&cluster->lock);
    status.open = cluster->catalog != NULL;
    status.joined = cluster->joined;
    if (frame->message->body_case == NODE_MESSAGE__BODY_ASK_STATUS) {
        call_answer(link, frame->message, NODE_MESSAGE(STATUS, .status = &status), NULL);
    } else if (frame->message->body_case == NODE_MESSAGE__BODY_CHECK && status.open) {
        Errand errand = {cluster, cluster->catalog, link_ref(link), frame_copy(frame)};
        cluster->errands++;
        dms_background(cluster->dms, run_errand, g_memdup2(&errand, sizeof errand));
    } else {
        error_set(&error, ERR_UNAVAILABLE, "The warehouse is starting or stopping.");
        call_answer(link, frame->message, NODE_MESSAGE(_NOT_SET), &error);
    }
    pthread_mutex_unlock(&cluster->lock);
}

/* The command line has no node of its own, and calls with the control node's number. */
static bool on_frame(void *owner, Link *link, const Frame *frame) {
    Cluster *cluster = owner;
    cluster->members[link_peer(link)].silent_seconds = 0;
    if (link_peer(link) == CONTROL_NODE)
        serve_command_line(cluster, link, frame);
    else if (frame->message->body_case == NODE_MESSAGE__BODY_JOIN)
        admit(cluster, link, frame->message->join);
    else
        return dms_receive(cluster->dms, link, frame);
    return true;
}

Cluster *cluster_start(const Settings *settings, Error *error) {
    Cluster *cluster = g_new(Cluster, 1);
    *cluster = (Cluster){.settings = settings,
                         .loop = loop_new("network"),
                         .dms = dms_new(settings, CONTROL_NODE, NULL),
                         .node_count = settings->nodes,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    for (uint32_t node = 1; node <= MOST_NODES; node++)
        cluster->members[node].away_since_us = g_get_monotonic_time();
    cluster->network = network_new(cluster->loop, settings->cluster_secret, CONTROL_NODE,
                                   (LinkHandlers){on_frame, on_closed, cluster});
    uint16_t port;
    if (!network_listen(cluster->network, &port, error) || !control_port_write(settings, port, error)) {
        cluster_stop(cluster);
        return NULL;
    }
    loop_every(cluster->loop, 1000, on_second, cluster);
    loop_start(cluster->loop);
    return cluster;
}

void cluster_open(Cluster *cluster, Catalog *catalog) {
    pthread_mutex_lock(&cluster->lock);
    cluster->catalog = catalog;
    pthread_mutex_unlock(&cluster->lock);
}

void cluster_close(Cluster *cluster) {
    pthread_mutex_lock(&cluster->lock);
    cluster->catalog = NULL;
    cluster->closed = true;
    pthread_cond_broadcast(&cluster->changed);
    while (cluster->errands)
        pthread_cond_wait(&cluster->changed, &cluster->lock);
    pthread_mutex_unlock(&cluster->lock);
}

void cluster_stop(Cluster *cluster) {
    loop_halt(cluster->loop);
    network_free(cluster->network);
    dms_free(cluster->dms);
    loop_free(cluster->loop);
    for (uint32_t node = 1; node <= MOST_NODES; node++)
        g_slist_free_full(cluster->members[node].removals, (GDestroyNotify)frame_free);
    g_free(cluster);
}

uint64_t cluster_joined_nodes(Cluster *cluster) {
    pthread_mutex_lock(&cluster->lock);
    uint64_t joined = cluster->joined;
    pthread_mutex_unlock(&cluster->lock);
    return joined;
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

bool cluster_ask(Cluster *cluster, uint64_t nodes, NodeMessage request, PartTally *tally, Error *error) {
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

void cluster_order_removal(Cluster *cluster, PartRemoval *removal) {
    SCOPED_ARENA(arena);
    NodeMessage message = NODE_MESSAGE(REMOVE, .remove = removal);
    pthread_mutex_lock(&cluster->lock);
    FOR_EACH_BIT (node, compute_nodes(cluster->node_count)) {
        Member *member = &cluster->members[node];
        if (member->link)
            link_send(member->link, &message);
        else
            member->removals =
                g_slist_prepend(member->removals, frame_copy(&(Frame){.bytes = frame_head(&arena, &message, 0)}));
    }
    pthread_mutex_unlock(&cluster->lock);
}
