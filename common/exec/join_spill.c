/* join_spill.c: joins partition by partition, and splits one again if it is still too large. Rows that no hash can part
 * are joined a piece of the build side at a time, with all the probe rows read for each piece. */
#include "common/exec/join.h"

static bool join_partitions(Join *join, const Partitions *build, const Partitions *probe, Error *error);

static bool split_batch(Sink *sink, Batch *batch, Error *error) {
    Splitter *splitter = (Splitter *)sink;
    return partitions_add(splitter->partitions, batch, splitter->keys, splitter->key_count, error);
}

static Splitter splitter_new(Join *join, bool build, uint32_t depth) {
    Partitions *partitions = partitions_new(join->op.context, build ? join->own.types : join->probe_types,
                                            build ? join->build_width : join->probe_width, depth);
    return (Splitter){{split_batch}, partitions, build ? join->build_keys : join->probe_keys, join->key_count};
}

static bool split_again(Join *join, const Spill *build, const Spill *probe, uint32_t depth, Error *error) {
    row_store_release(&join->own.rows);
    Splitter builds = splitter_new(join, true, depth), probes = splitter_new(join, false, depth);
    bool ok = spill_read(build, &builds.sink, error) && partitions_flush(builds.partitions, error) &&
              spill_read(probe, &probes.sink, error) && partitions_flush(probes.partitions, error) &&
              join_partitions(join, builds.partitions, probes.partitions, error);
    partitions_free(builds.partitions);
    partitions_free(probes.partitions);
    return ok;
}

/* Loads as many groups as fit, and at least one. */
static bool load_piece(Join *join, const Spill *build, uint32_t *next, Error *error) {
    Build *own = &join->own;
    StoreSink sink = store_sink(&own->rows);
    build_reset(own);
    while (*next < build->groups.count && !(own->rows.rows && build_is_too_large(join, own, false)))
        if (!spill_read_groups(build, next, *next + 1, &sink.sink, error))
            return false;
    return true;
}

static bool probe_piece(Join *join, const Spill *probe, Error *error) {
    build_index(join, &join->own, false, &join->op.scratch);
    join_start(join, &join->own);
    return spill_read(probe, &join->op.input, error) && join_end(join, error);
}

static bool join_pair(Join *join, const Spill *build, const Spill *probe, uint32_t depth, bool may_split,
                      Error *error) {
    uint32_t next = 0;
    if (!load_piece(join, build, &next, error))
        return false;
    join->in_pieces = next < build->groups.count;
    if (join->in_pieces && may_split)
        return split_again(join, build, probe, depth + 1, error);
    if (join->in_pieces)
        memset(BUFFER_RESERVE(join->probe_matched, probe->rows, join->op.context->budget), 0, probe->rows);
    for (;;) {
        join->last_piece = next == build->groups.count;
        if (!probe_piece(join, probe, error))
            return false;
        if (join->last_piece || join->op.output->satisfied)
            return true;
        if (!load_piece(join, build, &next, error))
            return false;
    }
}

static bool join_partitions(Join *join, const Partitions *build, const Partitions *probe, Error *error) {
    uint64_t total = 0;
    for (size_t i = 0; i < PARTITION_COUNT; i++)
        total += build->parts[i].rows;
    for (size_t i = 0; i < PARTITION_COUNT && !join->op.output->satisfied; i++) {
        uint64_t builds = build->parts[i].rows, probes = probe->parts[i].rows;
        bool gives_rows = (builds && probes) || (builds && join_keeps_unmatched_build(join->kind)) ||
                          (probes && join_keeps_unmatched_probe(join->kind));
        bool may_split = builds < total - total / 8;
        if (gives_rows && !join_pair(join, &build->parts[i], &probe->parts[i], build->depth, may_split, error))
            return false;
    }
    return true;
}

bool join_spill_probes(Join *join, const Partitions *build, uint32_t distribution, Error *error) {
    if (!join->probes.partitions)
        join->probes = splitter_new(join, false, 0);
    join->spilled = build;
    return operator_run(join->op.inputs[0], distribution, &join->probes.sink, error);
}

bool join_spilled(Operator *op, Error *error) {
    Join *join = (Join *)op;
    Partitions *probes = join->probes.partitions;
    join->probes.partitions = NULL;
    bool ok = !probes || (partitions_flush(probes, error) && join_partitions(join, join->spilled, probes, error));
    join->in_pieces = false;
    partitions_free(probes);
    return ok;
}
