/* study.h: what the files of the advisor share. */
#pragma once
#include <glib.h>

#include "control-node/advisor/advisor.h"

/* One way to lay out a table. */
typedef struct {
    Distribution distribution;
    Table table;           /* the real one, but for its layout */
    double top_share;      /* of its rows that have the commonest key */
    const char *objection; /* why it is never advised, or NULL */
    uint32_t uses;         /* joins, groupings and look-ups on its key */
} Option;

typedef struct {
    const Table *table;
    LIST(Option *) options; /* the first is the current one */
    uint32_t chosen;
} Subject;

typedef struct {
    WorkloadItem item;
    LIST(Subject *) subjects;
    GHashTable *costs; /* by the subjects' choices */
} Statement;

/* One or two choices that may pay only together, as the two sides of a join. */
typedef struct {
    Subject *subjects[2]; /* the second may be NULL */
    uint32_t options[2];
} Change;

typedef struct {
    AdviceOptions options;
    Arena *arena;
    LIST(Subject *) subjects;
    LIST(Statement) statements;
    LIST(Change) changes;
} Study;

/* options.c */

/* Finds the subject, or adds it with the options that need no key. */
Subject *subject_of(Study *study, const Table *table);

/* Finds or adds the option, and returns its index. */
uint32_t hash_option(Study *study, Subject *subject, uint32_t position);

/* what_if.c */

void find_subjects(Study *study, Statement *statement);

/* Of all its runs, under the subjects' choices. It is 0 for one that cannot be planned. `uses` may be NULL. */
double statement_cost(Study *study, Statement *statement, KeyUseList *uses);
