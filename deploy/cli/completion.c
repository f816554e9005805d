/* completion.c: see completion.h. */
#include "deploy/cli/completion.h"

#include "deploy/cli/client.h"
#include "deploy/cli/script.h"

static const char KEYWORDS[] =
    "ALTER APPLY BEGIN BETWEEN BIGINT CASE CAST CLUSTERED COALESCE COLUMNSTORE COMMIT CONSTRAINT CONVERT COPY COUNT "
    "CREATE CROSS DATABASE DATETIME2 DECIMAL DECLARE DEFAULT DELETE DESC DISTINCT DISTRIBUTION DROP ELSE EXCEPT "
    "EXECUTE EXISTS EXPLAIN FROM FULL FUNCTION GENERATE_SERIES GROUP HASH HAVING IDENTITY INDEX INFORMATION_SCHEMA "
    "INNER INSERT INTERSECT INTO JOIN LEFT LIKE MERGE NULL NVARCHAR OPTION ORDER OUTER OUTPUT OVER PARTITION PRIMARY "
    "PROCEDURE REPLICATE RIGHT ROLLBACK ROUND_ROBIN SCHEMA SELECT TABLE THEN TRANSACTION TRUNCATE UNION UPDATE VALUES "
    "VARCHAR VIEW WHEN WHERE WITH";

static const char NAMES[] = "SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES "
                            "UNION SELECT COLUMN_NAME FROM INFORMATION_SCHEMA.COLUMNS";

typedef struct {
    Listener listener;
    GPtrArray *words;
} Collector;

static void collect(Listener *listener, const Text *cells) {
    for (size_t i = 0; i < cells[0].size; i++)
        if (!script_is_in_word(cells[0].data[i]))
            return;
    if (cells[0].size)
        g_ptr_array_add(((Collector *)listener)->words, g_strndup(cells[0].data, cells[0].size));
}

static int compare_words(const void *a, const void *b) {
    return g_ascii_strcasecmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *gather_words(void) {
    Collector collector = {{.row = collect}, g_ptr_array_new_with_free_func(g_free)};
    client_run(NAMES, &collector.listener);
    g_auto(GStrv) keywords = g_strsplit(KEYWORDS, " ", 0);
    for (char **keyword = keywords; *keyword; keyword++)
        g_ptr_array_add(collector.words, g_strdup(*keyword));
    g_ptr_array_sort(collector.words, compare_words);
    return collector.words;
}

GPtrArray *completer_matches(Completer *completer, const char *start) {
    if (!completer->words)
        completer->words = gather_words();
    GPtrArray *matches = g_ptr_array_new();
    for (guint i = 0; i < completer->words->len; i++) {
        char *word = completer->words->pdata[i];
        bool repeats = i && g_ascii_strcasecmp(word, completer->words->pdata[i - 1]) == 0;
        if (!repeats && g_ascii_strncasecmp(word, start, strlen(start)) == 0)
            g_ptr_array_add(matches, word);
    }
    return matches;
}

char *completer_common_start(const GPtrArray *matches) {
    const char *first = matches->pdata[0], *last = matches->pdata[matches->len - 1], *end = first;
    while (*end && g_ascii_strncasecmp(first, last, (size_t)(g_utf8_next_char(end) - first)) == 0)
        end = g_utf8_next_char(end);
    return g_strndup(first, (size_t)(end - first));
}

void completer_forget(Completer *completer) { g_clear_pointer(&completer->words, g_ptr_array_unref); }
