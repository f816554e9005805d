/* bench.h: what `sixty bench` measures. */
#pragma once
#include "common/base/list.h"
#include "deploy/cli/workload.h"

/* One query under one layout. */
typedef struct {
    double median_ms, least_ms, most_ms;
    int64_t moved_bytes;
    uint64_t answer; /* a hash that ignores the order of rows */
} Timing;

typedef struct {
    const char *name;
    const char **distributions; /* for each table */
    Timing *timings;            /* for each query */
    Timing total;
    double skew; /* the fullest distribution over the average, in the worst table that is large enough to tell */
} Trial;

typedef struct {
    Arena *arena;
    const json_t *tables, *queries; /* from workload_study */
    LIST(Trial) trials;             /* the first has the current layout */
    uint32_t runs;
} Bench;

static inline bool bench_agrees(const Bench *bench, const Trial *trial, size_t query) {
    return trial->timings[query].answer == bench->trials.items[0].timings[query].answer;
}

/* bench_layouts.c */

/* Takes each table's distribution from that member of the study. */
void bench_add_studied(Bench *bench, const char *member);

/* From "orders=HASH(o_custkey), customer=REPLICATE". Other tables keep theirs. */
MUST_CHECK bool bench_add_given(Bench *bench, const char *layout, Error *error);

/* bench_run.c. False once it has said what went wrong. */
MUST_CHECK bool bench_run(Bench *bench);

/* bench_report.c */
void bench_print_table(const Bench *bench);
void bench_print_json(const Bench *bench);
void bench_print_html(const Bench *bench);
