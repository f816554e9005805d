/* rejects.c: see rejects.h. */
#include "common/files/rejects.h"

#include <inttypes.h>
#include <jansson.h>

#include "common/types/collation.h"
#include "common/types/text.h"

enum { COUNT_BYTES = 64 << 10 };

static void start_counting(RejectLog *log, const BadRow *row) {
    Error ignored;
    text_stream_close(log->stream);
    log->stream = text_stream_open(row->file, log->rejects->plan->encoding, &ignored);
    log->buffer = log->buffer ? log->buffer : g_malloc(COUNT_BYTES);
    log->uncounted = TEXT("");
    log->place = (LinePlace){row->file, 0, 1};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->rejects->lock);
    LinePlace known = log->rejects->counted;
    if (log->stream && text_stream_can_seek(log->stream) && known.file == row->file && known.offset <= row->offset) {
        text_stream_seek(log->stream, known.offset);
        log->place = known;
    }
}

VECTORIZED static uint32_t count_byte(const char *text, size_t size, char byte) {
    uint32_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += text[i] == byte;
    return count;
}

/* 0 if the file cannot be read again. */
static uint64_t line_of(RejectLog *log, const BadRow *row) {
    Error ignored;
    if (log->place.file != row->file)
        start_counting(log, row);
    while (log->place.offset < row->offset) {
        if (log->uncounted.size == 0) {
            size_t size;
            if (!log->stream || !text_stream_read(log->stream, log->buffer, COUNT_BYTES, &size, &ignored) || !size)
                return 0;
            log->uncounted = (Text){log->buffer, size};
        }
        size_t size = MIN(log->uncounted.size, row->offset - log->place.offset);
        log->place.line += count_byte(log->uncounted.data, size, log->rejects->line_end);
        log->place.offset += size;
        log->uncounted = text_skip(log->uncounted, size);
    }
    return log->place.line;
}

/* NULL if no column reads the field. */
static const char *column_name(const PlanFile *plan, uint32_t field) {
    for (size_t i = 0; i < plan->n_columns; i++)
        if (plan->columns[i]->field == field)
            return plan->columns[i]->name;
    return NULL;
}

bool fail_at_row(RejectLog *log, const BadRow *row, Error *error) {
    const char *name = column_name(log->rejects->plan, row->field);
    int size = text_shown(row->value);
    g_autofree char *value = g_utf8_make_valid(row->value.data, size);
    g_autofree char *column = g_strdup_printf(name ? "%u (%s)" : "%u", row->field + 1, name);
    return error_set(error, row->number, "Cannot load the file '%s' at line %" PRIu64 ", column %s: '%s%s' %s.",
                     row->file->path, line_of(log, row), column, value, (size_t)size < row->value.size ? "..." : "",
                     row->reason);
}

/* Rows are written as UTF-8. A byte order mark says so where the load's ENCODING says otherwise. */
static bool open_files(RejectLog *log, Error *error) {
    const PlanFile *plan = log->rejects->plan;
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *stem =
        g_strdup_printf("%s/%s_%u_%s", plan->reject_folder, plan->reject_prefix, log->share + 1, id);
    g_autofree char *rows = g_strconcat(stem, ".Row.Txt", NULL), *reasons = g_strconcat(stem, ".Error.Txt", NULL);
    log->rows = output_open(rows, plan->reject_credential, error);
    log->reasons = log->rows ? output_open(reasons, plan->reject_credential, error) : NULL;
    return log->reasons &&
           (plan->encoding == FILE_ENCODING__UTF8 || output_write(log->rows, TEXT("\xEF\xBB\xBF"), error));
}

static json_t *json_of_text(const char *text, gssize size) {
    g_autofree char *valid = g_utf8_make_valid(text, size);
    return json_string(valid);
}

static bool write_row(RejectLog *log, const BadRow *row, Error *error) {
    const char *name = column_name(log->rejects->plan, row->field);
    json_t *reason =
        json_pack("{so sI so so so}", "file", json_of_text(row->file->path, -1), "line", (json_int_t)line_of(log, row),
                  "column", name ? json_of_text(name, -1) : json_integer(row->field + 1), "value",
                  json_of_text(row->value.data, (gssize)row->value.size), "reason", json_of_text(row->reason, -1));
    g_autofree char *line = json_dumps(reason, 0);
    json_decref(reason);
    return (log->rows || open_files(log, error)) && output_write(log->rows, row->bytes, error) &&
           output_write(log->reasons, text_of(line ? line : "{}"), error) &&
           output_write(log->reasons, TEXT("\n"), error);
}

bool reject_row(RejectLog *log, const BadRow *row, Error *error) {
    const PlanFile *plan = log->rejects->plan;
    if (*plan->reject_folder && !write_row(log, row, error))
        return false;
    if (++*log->rejects->count <= plan->most_rejects)
        return true;
    fail_at_row(log, row, error);
    Error last = *error;
    if (plan->is_external_table)
        return error_set(error, ERR_REJECT_THRESHOLD,
                         "More rows of an external table are bad than the %" PRIu64 " that its REJECT_VALUE allows. %s",
                         plan->most_rejects, last.message);
    if (plan->most_rejects == 0)
        return false;
    return error_set(error, ERR_TOO_MANY_BAD_ROWS, "More rows are bad than the %" PRIu64 " that MAXERRORS allows. %s",
                     plan->most_rejects, last.message);
}

bool reject_log_close(RejectLog *log, Error *error) {
    if (log->place.file) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->rejects->lock);
        log->rejects->counted = log->place;
    }
    text_stream_close(log->stream);
    g_free(log->buffer);
    bool rows_written = !log->rows || output_finish(log->rows, error);
    bool reasons_written = !log->reasons || output_finish(log->reasons, error);
    return rows_written && reasons_written;
}
