/* bench_run.c: times the queries under each layout. The copies are #temp tables that stand in for the real ones in this
 * session alone, so they go with the connection, however it ends. Every run is rolled back. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/base/quoting.h"
#include "deploy/cli/bench.h"
#include "deploy/cli/command.h"

typedef struct {
    Listener listener;
    const Heading *headings;
    int column_count;
    uint64_t hash;
} Answer;

static void show_progress(const Trial *trial, const char *doing, size_t index, size_t count) {
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r\033[K%s: %s %zu of %zu", trial->name, doing, index + 1, count);
    else if (!index)
        fprintf(stderr, "%s: %s 1 to %zu\n", trial->name, doing, count);
}

static void note_columns(Listener *listener, const Heading *headings, int count) {
    Answer *answer = (Answer *)listener;
    g_free((void *)answer->headings);
    answer->headings = g_memdup2(headings, count * sizeof *headings);
    answer->column_count = count;
}

/* A sum of floats depends, in its last digits, on the order of its rows. */
static uint64_t hash_cell(Text cell, CellKind kind, uint64_t seed) {
    enum { COMPARED_DIGITS = 10 };
    char text[64];
    if (!cell.data)
        return XXH3_64bits_withSeed("", 0, ~seed);
    if (kind != CELL_NUMBER || cell.size <= COMPARED_DIGITS || cell.size >= sizeof text)
        return XXH3_64bits_withSeed(cell.data, cell.size, seed);
    snprintf(text, sizeof text, "%.*s", (int)cell.size, cell.data);
    if (strpbrk(text, ".eE"))
        snprintf(text, sizeof text, "%.*g", COMPARED_DIGITS, g_ascii_strtod(text, NULL));
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static void hash_row(Listener *listener, const Text *cells) {
    Answer *answer = (Answer *)listener;
    uint64_t hash = 0;
    for (int i = 0; i < answer->column_count; i++)
        hash = hash_cell(cells[i], answer->headings[i].kind, hash);
    answer->hash += hash;
}

static void hash_count(Listener *listener, int64_t count) { ((Answer *)listener)->hash += (uint64_t)MAX(count, 0); }

static bool run_once(const char *sql, Listener *listener, double *ms) {
    listener->message = print_plain_error;
    if (client_take_interrupt() || !run_quietly("BEGIN TRANSACTION", NULL))
        return false;
    int64_t start = g_get_monotonic_time();
    bool succeeded = client_run(sql, listener) == BATCH_SUCCEEDED;
    *ms = (double)(g_get_monotonic_time() - start) / 1000;
    return succeeded && run_quietly("ROLLBACK", NULL);
}

#define REQUEST_NUMBER "CAST(SUBSTRING(request_id, 4, 20) AS bigint)"
#define OWN_REQUESTS "FROM sys.dm_pdw_exec_requests WHERE session_id = SESSION_ID()"

/* The first run is not timed. It gives the answer and the bytes moved, and verifies the new copies' checksums. */
static bool warm_up(const char *sql, Timing *timing) {
    g_autofree char *newest = NULL, *bytes = NULL;
    Answer answer = {{note_columns, hash_row, hash_count}};
    double ignored;
    bool ran = run_quietly("SELECT ISNULL(MAX(" REQUEST_NUMBER "), 0) " OWN_REQUESTS, &newest) &&
               run_once(sql, &answer.listener, &ignored);
    g_free((void *)answer.headings);
    if (!ran)
        return false;
    g_autofree char *question =
        g_strdup_printf("SELECT ISNULL(SUM(bytes_processed), 0) FROM sys.dm_pdw_dms_workers WHERE type = 'WRITER' AND "
                        "request_id IN (SELECT request_id " OWN_REQUESTS " AND " REQUEST_NUMBER " > %s)",
                        newest);
    if (!run_quietly(question, &bytes))
        return false;
    *timing = (Timing){.moved_bytes = g_ascii_strtoll(bytes, NULL, 10), .answer = answer.hash};
    return true;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool time_query(const Bench *bench, const char *sql, Timing *timing) {
    double *times = RAW_ARRAY(bench->arena, double, bench->runs);
    if (!warm_up(sql, timing))
        return false;
    for (uint32_t run = 0; run < bench->runs; run++)
        if (!run_once(sql, &(Listener){0}, &times[run]))
            return false;
    qsort(times, bench->runs, sizeof *times, compare_times);
    timing->least_ms = times[0];
    timing->median_ms = (times[bench->runs / 2] + times[(bench->runs - 1) / 2]) / 2;
    timing->most_ms = times[bench->runs - 1];
    return true;
}

static bool time_queries(const Bench *bench, Trial *trial) {
    for (size_t i = 0; i < json_array_size(bench->queries); i++) {
        const json_t *query = json_array_get(bench->queries, i);
        double weight = json_number_value(json_object_get(query, "runs"));
        Timing *timing = &trial->timings[i];
        show_progress(trial, "timing query", i, json_array_size(bench->queries));
        if (!time_query(bench, json_field(query, "sql"), timing))
            return !command_failed("Stopped at query %zu of %s.", i + 1, trial->name);
        trial->total.median_ms += timing->median_ms * weight;
        trial->total.least_ms += timing->least_ms * weight;
        trial->total.most_ms += timing->most_ms * weight;
        trial->total.moved_bytes += (int64_t)((double)timing->moved_bytes * weight);
    }
    return true;
}

typedef struct {
    Listener listener;
    double rows, most;
} Spread;

static void note_distribution(Listener *listener, const Text *cells) {
    Spread *spread = (Spread *)listener;
    g_autofree char *rows = g_strndup(cells[0].data, cells[0].size);
    spread->rows += g_ascii_strtod(rows, NULL);
    spread->most = MAX(spread->most, g_ascii_strtod(rows, NULL));
}

static bool note_skew(Trial *trial, const char *copy) {
    enum { ENOUGH_ROWS = 1000 * DISTRIBUTION_COUNT };
    Spread spread = {{.row = note_distribution, .message = print_plain_error}};
    g_autofree char *batch = g_strdup_printf("DBCC PDW_SHOWSPACEUSED('%s')", copy);
    if (client_run(batch, &spread.listener) != BATCH_SUCCEEDED)
        return false;
    if (spread.rows >= ENOUGH_ROWS)
        trial->skew = MAX(trial->skew, spread.most * DISTRIBUTION_COUNT / spread.rows);
    return true;
}

/* A later copy is made from the one before, which by then has the table's name, so all hold the same rows. */
static bool copy_table(const Bench *bench, const Trial *trial, size_t table, const char **copy) {
    const char *name = json_field(json_array_get(bench->tables, table), "table"), *old = *copy;
    if (old && strcmp(trial[-1].distributions[table], trial->distributions[table]) == 0)
        return true;
    *copy = arena_printf(bench->arena, "#sixty_bench_%zu_%td", table, trial - bench->trials.items);
    const char *literal = text_quoted(bench->arena, name);
    return !client_take_interrupt() &&
           run_quietly(arena_printf(bench->arena, "CREATE TABLE %s WITH (DISTRIBUTION = %s) AS SELECT * FROM %s", *copy,
                                    trial->distributions[table], name),
                       NULL) &&
           run_quietly(arena_printf(bench->arena, "EXEC sys.sp_use_stand_in %s, '%s'", literal, *copy), NULL) &&
           (!old || run_quietly(arena_printf(bench->arena, "DROP TABLE %s", old), NULL));
}

static bool lay_out(const Bench *bench, Trial *trial, const char **copies) {
    trial->skew = 1;
    for (size_t i = 0; i < json_array_size(bench->tables); i++) {
        show_progress(trial, "copying table", i, json_array_size(bench->tables));
        if (!copy_table(bench, trial, i, &copies[i]) ||
            (g_ascii_strcasecmp(trial->distributions[i], "REPLICATE") != 0 && !note_skew(trial, copies[i])))
            return !command_failed("Stopped while copying the tables for %s.", trial->name);
    }
    return true;
}

bool bench_run(Bench *bench) {
    const char **copies = NEW_ARRAY(bench->arena, const char *, json_array_size(bench->tables));
    FOR_EACH (trial, bench->trials)
        if (!lay_out(bench, trial, copies) || !time_queries(bench, trial))
            return false;
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    return true;
}
