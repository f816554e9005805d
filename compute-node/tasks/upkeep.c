/* upkeep.c: see upkeep.h. These mostly wait for the disk, so they take no turn. */
#include "compute-node/tasks/upkeep.h"

#include "common/base/log.h"
#include "common/net/call.h"

typedef struct {
    ChunkSink chunks;
    Store *store;
    Link *link;
    Frame *frame;
} Request;

static bool send_chunk(ChunkSink *sink, Text chunk, Error *error) {
    Request *request = (Request *)sink;
    return call_answer_part(request->link, request->frame->message, chunk, error);
}

static bool remove_parts(Store *store, const PartRemoval *removal, Error *error) {
    if (removal->sweep_below)
        return store_sweep_parts(store, removal->part_ids, removal->n_part_ids, removal->sweep_below, error);
    return store_drop_parts(store, removal->part_ids, removal->n_part_ids, error);
}

static bool verify_parts(Store *store, const NodeParts *list, PartTally *tally, Error *error) {
    StoreTally found = {0};
    for (size_t i = 0; i < list->n_parts; i++)
        if (!store_verify(store, list->parts[i], list->table_name, &found, error))
            return false;
    tally->rows = found.rows;
    tally->bytes = found.bytes;
    return true;
}

static bool perform(Request *request, PartTally *tally, Error *error) {
    const NodeMessage *message = request->frame->message;
    switch (message->body_case) {
    case NODE_MESSAGE__BODY_FETCH:
        if (message->fetch->distribution >= DISTRIBUTION_COUNT)
            return error_set(error, ERR_PROTOCOL, "There is no distribution %u.", message->fetch->distribution);
        return store_export(request->store, message->fetch->part_id, message->fetch->distribution, &request->chunks,
                            error);
    case NODE_MESSAGE__BODY_MAKE_DURABLE:
        return store_make_durable(request->store, message->make_durable->parts, message->make_durable->n_parts, error);
    case NODE_MESSAGE__BODY_COPY_TO:
        return store_copy(request->store, message->copy_to, error);
    case NODE_MESSAGE__BODY_REMOVE:
        return remove_parts(request->store, message->remove, error);
    default:
        return verify_parts(request->store, message->verify, tally, error);
    }
}

static void serve(void *argument) {
    g_autofree Request *request = argument;
    const NodeMessage *message = request->frame->message;
    PartTally tally = PART_TALLY__INIT;
    Error error;
    bool ok = perform(request, &tally, &error);
    if (!ok)
        log_line("%s", error.message);
    if (message->call)
        call_answer(request->link, message, NODE_MESSAGE(TALLY, .tally = &tally), ok ? NULL : &error);
    frame_free(request->frame);
    link_unref(request->link);
}

bool upkeep_start(StoredTables *tables, Link *link, const Frame *frame) {
    NodeMessage__BodyCase kind = frame->message->body_case;
    if (kind != NODE_MESSAGE__BODY_FETCH && kind != NODE_MESSAGE__BODY_MAKE_DURABLE &&
        kind != NODE_MESSAGE__BODY_COPY_TO && kind != NODE_MESSAGE__BODY_REMOVE && kind != NODE_MESSAGE__BODY_VERIFY)
        return false;
    Request *request = g_new(Request, 1);
    *request = (Request){{send_chunk}, tables->store, link_ref(link), frame_copy(frame)};
    dms_background(tables->dms, serve, request);
    return true;
}
