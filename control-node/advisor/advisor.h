/* advisor.h: finds the table layouts under which a workload costs least. It plans each statement with the real
 * optimizer, over tables that only claim the layout, so no row is read or copied. */
#pragma once
#include <stdatomic.h>

#include "control-node/optimizer/optimizer.h"

typedef struct {
    const Query *query; /* bound, and never optimized */
    double runs;
} WorkloadItem;
typedef LIST(WorkloadItem) Workload;

typedef struct {
    Layout layout;
    PositionList columns; /* of LAYOUT_HASH */
} Distribution;

typedef struct {
    const Table *table;
    Distribution current, advised;
    const char *reason; /* "" for a table that stays as it is, with no better key ruled out */
} TableAdvice;

typedef struct {
    LIST(TableAdvice) tables;          /* all that the workload uses */
    double current_cost, advised_cost; /* in about nanoseconds of one core's work */
} Advice;

typedef struct {
    Arena *arena;
    PlanOptions plan;
    uint32_t workers; /* threads on all nodes together */
    const atomic_bool *cancelled;
} AdviceOptions;

Advice advise(Workload workload, AdviceOptions options);

/* As CREATE TABLE takes it: "HASH([id])". */
const char *distribution_text(Arena *arena, const Table *table, Distribution distribution);
bool distribution_equal(Distribution a, Distribution b);
