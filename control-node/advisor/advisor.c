/* advisor.c: the search. It keeps making the change that saves the most, until none saves enough. */
#include <math.h>

#include "common/types/collation.h"
#include "control-node/advisor/study.h"

enum { MOST_SECONDS = 8 };

static bool touches(const Statement *statement, const Change *change) {
    FOR_EACH (subject, statement->subjects)
        if (*subject == change->subjects[0] || *subject == change->subjects[1])
            return true;
    return false;
}

/* Of the statements that the change touches, or with NULL of all. */
static double cost_of(Study *study, const Change *change) {
    double cost = 0;
    FOR_EACH (statement, study->statements)
        if (!change || touches(statement, change))
            cost += statement_cost(study, statement, NULL);
    return cost;
}

/* Returns the change that undoes it. */
static Change apply(Change change) {
    for (int i = 0; i < 2 && change.subjects[i]; i++) {
        uint32_t before = change.subjects[i]->chosen;
        change.subjects[i]->chosen = change.options[i];
        change.options[i] = before;
    }
    return change;
}

static double cost_after(Study *study, const Change *change) {
    Change undo = apply(*change);
    double cost = cost_of(study, change);
    apply(undo);
    return cost;
}

static void add_pair(Study *study, Change pair) {
    FOR_EACH (known, study->changes)
        if (memcmp(known, &pair, sizeof pair) == 0)
            return;
    LIST_PUSH(study->arena, study->changes, pair);
}

static void add_options(Study *study, const KeyUse *use) {
    Change pair = {0};
    bool allowed = true;
    for (int i = 0; i < 2 && use->tables[i]; i++) {
        Subject *subject = pair.subjects[i] = subject_of(study, use->tables[i]);
        pair.options[i] = hash_option(study, subject, use->positions[i]);
        subject->options.items[pair.options[i]]->uses++;
        allowed &= !subject->options.items[pair.options[i]]->objection;
    }
    if (allowed && pair.subjects[1] && pair.subjects[0] != pair.subjects[1])
        add_pair(study, pair);
}

static void take_in(Study *study, WorkloadItem item) {
    Statement statement = {item, .costs = g_hash_table_new(g_str_hash, g_str_equal)};
    KeyUseList uses = {0};
    find_subjects(study, &statement);
    statement_cost(study, &statement, &uses);
    FOR_EACH (use, uses)
        add_options(study, use);
    LIST_PUSH(study->arena, study->statements, statement);
}

/* Estimates are no finer than a few percent, so a smaller saving counts only if it pays for the rebuild at once. */
static double least_saving(const Change *change, double cost) {
    enum { REBUILD_ROW = 10 };
    double rebuild = 0;
    for (int i = 0; i < 2 && change->subjects[i]; i++)
        rebuild += (double)table_row_count(change->subjects[i]->table) * REBUILD_ROW;
    return fmin(cost * 0.02, rebuild + cost * 0.001);
}

static bool improve(Study *study, int64_t deadline) {
    const Change *best = NULL;
    double best_saving = 0;
    FOR_EACH (change, study->changes) {
        if (*study->options.cancelled || g_get_monotonic_time() > deadline)
            break;
        double before = cost_of(study, change), saving = before - cost_after(study, change);
        if (saving > least_saving(change, before) && saving > best_saving) {
            best = change;
            best_saving = saving;
        }
    }
    if (best)
        apply(*best);
    return best != NULL;
}

/* A skewed key goes even where the workload does not show the harm: it also fills one disk and slows every load. */
static void leave_skewed_keys(Study *study) {
    FOR_EACH (subject, study->subjects) {
        const Option *current = (*subject)->options.items[0];
        if (current->distribution.layout == LAYOUT_HASH && current->objection &&
            table_row_count((*subject)->table) > 1000 * DISTRIBUTION_COUNT)
            (*subject)->chosen = 1;
    }
}

static const char *reason_for(Study *study, Subject *subject, double total) {
    const Option *chosen = subject->options.items[subject->chosen];
    g_autoptr(GString) reason = g_string_new("");
    if (subject->chosen && chosen->distribution.layout == LAYOUT_HASH)
        g_string_append_printf(reason, "The workload joins, groups or looks up by this key %u time%s.", chosen->uses,
                               chosen->uses == 1 ? "" : "s");
    else if (subject->chosen)
        g_string_append(reason, chosen->distribution.layout == LAYOUT_REPLICATE
                                    ? "It is small enough to keep on every node, so joins with it move nothing."
                                    : "No even key helps, and this spreads it evenly.");
    Change back = {{subject}, {0}};
    double extra = (cost_after(study, &back) - cost_of(study, &back)) / fmax(total, 1) * 100;
    if (extra >= 1)
        g_string_append_printf(reason, " Leaving it as it is would cost %.0f%% more.", extra);
    FOR_EACH (option, subject->options)
        if ((*option)->objection && (*option)->distribution.layout == LAYOUT_HASH && *option != chosen &&
            chosen->distribution.layout != LAYOUT_REPLICATE &&
            ((*option)->uses >= chosen->uses || option == subject->options.items))
            g_string_append_printf(reason, " Not %s: %s.",
                                   distribution_text(study->arena, subject->table, (*option)->distribution),
                                   (*option)->objection);
    return arena_string(study->arena, text_of(g_strchug(reason->str)));
}

Advice advise(Workload workload, AdviceOptions options) {
    int64_t deadline = g_get_monotonic_time() + (int64_t)MOST_SECONDS * G_USEC_PER_SEC;
    Study study = {options, options.arena};
    FOR_EACH (item, workload)
        take_in(&study, *item);
    Advice advice = {.current_cost = cost_of(&study, NULL)};
    leave_skewed_keys(&study);
    for (bool improved = true; improved;)
        improved = improve(&study, deadline);
    advice.advised_cost = cost_of(&study, NULL);
    FOR_EACH (subject, study.subjects)
        LIST_PUSH(study.arena, advice.tables,
                  (TableAdvice){(*subject)->table, (*subject)->options.items[0]->distribution,
                                (*subject)->options.items[(*subject)->chosen]->distribution,
                                reason_for(&study, *subject, advice.advised_cost)});
    FOR_EACH (statement, study.statements)
        g_hash_table_destroy(statement->costs);
    return advice;
}
