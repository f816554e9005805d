/* what_if.c: costs a statement as if its tables had other layouts. */
#include "control-node/advisor/study.h"
#include "control-node/algebra/columns.h"

typedef struct {
    const Shared *original;
    Shared *copy;
} SharedCopy;

typedef struct {
    Study *study;
    Statement *statement;
    Arena *arena;
    LIST(SharedCopy) shareds;
} Copier;

static const Table *as_chosen(Copier *copier, const Table *table) {
    if (!table || !table_is_stored(table))
        return table;
    Subject *subject = subject_of(copier->study, table);
    bool known = false;
    FOR_EACH (other, copier->statement->subjects)
        known |= *other == subject;
    if (!known)
        LIST_PUSH(copier->study->arena, copier->statement->subjects, subject);
    return &subject->options.items[subject->chosen]->table;
}

static Rel *copy_rel(Copier *copier, const Rel *rel);

static Shared *copy_shared(Copier *copier, const Shared *source) {
    FOR_EACH (known, copier->shareds)
        if (known->original == source)
            return known->copy;
    Shared *copy = arena_copy(copier->arena, source, sizeof *source);
    LIST_OWN(copier->arena, copy->columns);
    copy->rel = copy_rel(copier, source->rel);
    LIST_PUSH(copier->arena, copier->shareds, (SharedCopy){source, copy});
    return copy;
}

static Rel *copy_rel(Copier *copier, const Rel *rel) {
    Rel *copy = arena_copy(copier->arena, rel, sizeof *rel);
    rel_own_lists(copier->arena, copy);
    FOR_EACH (input, copy->inputs)
        *input = copy_rel(copier, *input);
    if (rel->kind == REL_TABLE)
        copy->table.table = as_chosen(copier, rel->table.table);
    if (rel->kind == REL_SHARED)
        copy->shared.source = copy_shared(copier, rel->shared.source);
    return copy;
}

/* The optimizer rewrites a query in place. */
static Query copy_query(Study *study, Statement *statement, Arena *arena) {
    Copier copier = {study, statement, arena};
    Query query = *statement->item.query;
    query.arena = arena;
    LIST_OWN(arena, query.columns);
    LIST_OWN(arena, query.targets);
    FOR_EACH (target, query.targets) {
        target->rel = copy_rel(&copier, target->rel);
        target->table = as_chosen(&copier, target->table);
    }
    return query;
}

void find_subjects(Study *study, Statement *statement) {
    SCOPED_ARENA(arena);
    copy_query(study, statement, &arena);
}

/* The worker that has the commonest key does that much more than its share, and the statement waits for it. */
static double skew_factor(const Study *study, const Statement *statement) {
    double rows = 0, excess = 0;
    FOR_EACH (subject, statement->subjects) {
        double own = (double)table_row_count((*subject)->table);
        rows += own;
        excess = MAX(excess, own * (*subject)->options.items[(*subject)->chosen]->top_share);
    }
    return 1 + excess / MAX(rows, 1) * (study->options.workers - 1);
}

static double plan_cost(Study *study, Statement *statement, KeyUseList *uses) {
    SCOPED_ARENA(arena);
    Query query = copy_query(study, statement, &arena);
    Forecast forecast;
    Error ignored; /* a hint that this layout cannot obey */
    if (!optimizer_forecast(&query, study->options.plan, &forecast, &ignored))
        return 0;
    if (uses) {
        *uses = forecast.key_uses;
        LIST_OWN(study->arena, *uses);
    }
    return forecast.cost * skew_factor(study, statement) * statement->item.runs;
}

double statement_cost(Study *study, Statement *statement, KeyUseList *uses) {
    g_autoptr(GString) choices = g_string_new("");
    FOR_EACH (subject, statement->subjects)
        g_string_append_printf(choices, "%u,", (*subject)->chosen);
    double *cost = g_hash_table_lookup(statement->costs, choices->str);
    if (!cost || uses) {
        cost = arena_copy(study->arena, &(double){plan_cost(study, statement, uses)}, sizeof *cost);
        g_hash_table_insert(statement->costs, arena_string(study->arena, (Text){choices->str, choices->len}), cost);
    }
    return *cost;
}
