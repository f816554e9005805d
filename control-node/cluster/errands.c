/* errands.c: answers the command line. */
#include "common/base/log.h"
#include "control-node/catalog/catalog.h"
#include "control-node/cluster/members.h"

/* A request of the command line that is served in the background. */
typedef struct {
    Cluster *cluster;
    Catalog *catalog;
    Link *link;
    Frame *frame;
} Errand;

static void await_idle_nodes(Errand *errand) {
    Cluster *cluster = errand->cluster;
    pthread_mutex_lock(&cluster->lock);
    while (cluster->users && cluster->holder == errand->link && !cluster->closed)
        pthread_cond_wait(&cluster->changed, &cluster->lock);
    pthread_mutex_unlock(&cluster->lock);
    call_answer(errand->link, errand->frame->message, NODE_MESSAGE(_NOT_SET), NULL);
}

static void count_backups(Cluster *cluster, int change) {
    pthread_mutex_lock(&cluster->lock);
    cluster->backups += change;
    cluster_send_removals(cluster);
    pthread_mutex_unlock(&cluster->lock);
}

/* A part is on its nodes before the catalog names it, so data that is copied after the catalog lacks nothing. */
static void back_up(Errand *errand) {
    const NodeMessage *request = errand->frame->message;
    SCOPED_SETTINGS(copy);
    Error error;
    settings_init(&copy, request->copy_to);
    count_backups(errand->cluster, 1);
    bool ok = catalog_copy(errand->catalog, copy.catalog_folder, &error) &&
              cluster_ask(errand->cluster, EVERY_DISTRIBUTION,
                          NODE_MESSAGE(COPY_TO, .copy_to = (char *)copy.data_folder), NULL, &error);
    count_backups(errand->cluster, -1);
    call_answer(errand->link, request, NODE_MESSAGE(_NOT_SET), ok ? NULL : &error);
}

static void run_errand(void *argument) {
    g_autofree Errand *errand = argument;
    Cluster *cluster = errand->cluster;
    if (errand->frame->message->body_case == NODE_MESSAGE__BODY_HOLD)
        await_idle_nodes(errand);
    else if (errand->frame->message->body_case == NODE_MESSAGE__BODY_COPY_TO)
        back_up(errand);
    else
        check_parts(cluster, errand->catalog, errand->link, errand->frame->message);
    frame_free(errand->frame);
    link_unref(errand->link);
    pthread_mutex_lock(&cluster->lock);
    cluster->errands--;
    pthread_cond_broadcast(&cluster->changed);
    pthread_mutex_unlock(&cluster->lock);
}

static void reload(Cluster *cluster) {
    SCOPED_SETTINGS(stored);
    Error error;
    if (!settings_load(&stored, cluster->settings->folder, &error)) {
        log_line("%s", error.message);
        return;
    }
    if (stored.nodes == cluster->node_count && stored.paused == cluster->paused)
        return;
    log_line("The warehouse now has %u nodes%s.", stored.nodes, stored.paused ? ", and is paused" : "");
    bool resized = stored.nodes != cluster->node_count;
    cluster->node_count = stored.nodes;
    cluster->paused = stored.paused;
    for (uint32_t node = 1; node <= MOST_NODES; node++) {
        cluster->members[node].away_since_us = g_get_monotonic_time();
        if (resized && cluster->members[node].link)
            link_close(cluster->members[node].link);
    }
    for (GList *item = cluster->removals.head; item; item = item->next)
        ((Removal *)item->data)->nodes = compute_nodes(stored.nodes);
}

static void answer_status(Cluster *cluster, Link *link, const NodeMessage *request) {
    ClusterStatus status = CLUSTER_STATUS__INIT;
    status.open = cluster->catalog != NULL;
    status.joined = cluster->joined;
    call_answer(link, request, NODE_MESSAGE(STATUS, .status = &status), NULL);
}

void errand_take(Cluster *cluster, Link *link, const Frame *frame) {
    NodeMessage__BodyCase kind = frame->message->body_case;
    Error error;
    if (kind == NODE_MESSAGE__BODY_RELOAD)
        reload(cluster);
    if (kind == NODE_MESSAGE__BODY_RELOAD || kind == NODE_MESSAGE__BODY_ASK_STATUS) {
        answer_status(cluster, link, frame->message);
    } else if (cluster->catalog && (kind == NODE_MESSAGE__BODY_CHECK || kind == NODE_MESSAGE__BODY_COPY_TO ||
                                    kind == NODE_MESSAGE__BODY_HOLD)) {
        Errand errand = {cluster, cluster->catalog, link_ref(link), frame_copy(frame)};
        cluster->holder = kind == NODE_MESSAGE__BODY_HOLD ? link : cluster->holder;
        cluster->errands++;
        dms_background(cluster->dms, run_errand, g_memdup2(&errand, sizeof errand));
    } else {
        error_set(&error, ERR_UNAVAILABLE, "The warehouse is starting or stopping.");
        call_answer(link, frame->message, NODE_MESSAGE(_NOT_SET), &error);
    }
}

/* The command may have been cut off at any point, so the stored settings decide. */
void errand_link_closed(Cluster *cluster, Link *link) {
    if (link != cluster->holder)
        return;
    cluster->holder = NULL;
    reload(cluster);
    cluster_send_removals(cluster);
    pthread_cond_broadcast(&cluster->changed);
}
