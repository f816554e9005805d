/* The file is a version byte, then for each record its size (4), its checksum (4) and its bytes. It is appended to and
 * never flushed, and written afresh once most of it is out of date. Reading stops at the first damage. */
#include "control-node/monitor/history.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "common/base/log.h"
#include "common/segment/row_group.h"

enum { HISTORY_VERSION = 1, SPARE_FILE_BYTES = 1 << 20 };

typedef struct {
    uint32_t size, checksum;
} RecordHead;

void history_add(History *history, GBytes *record) {
    g_queue_push_tail(&history->records, record);
    history->bytes += g_bytes_get_size(record);
    while (history->records.length > history->most_records || history->bytes > history->most_bytes) {
        g_autoptr(GBytes) oldest = g_queue_pop_head(&history->records);
        history->bytes -= g_bytes_get_size(oldest);
    }
    history->unsaved = MIN(history->unsaved + 1, history->records.length);
}

void history_open(History *history, const char *folder, const char *name, uint32_t most_records, size_t most_bytes) {
    *history = (History){most_records, most_bytes, g_build_filename(folder, name, NULL)};
    g_autofree char *bytes = NULL;
    gsize size;
    if (!g_file_get_contents(history->path, &bytes, &size, NULL) || !size || bytes[0] != HISTORY_VERSION)
        return;
    RecordHead head;
    size_t at = 1;
    for (; size - at >= sizeof head; at += sizeof head + head.size) {
        memcpy(&head, bytes + at, sizeof head);
        Text record = {bytes + at + sizeof head, head.size};
        if (head.size > size - at - sizeof head || stored_checksum(record) != head.checksum)
            break;
        history_add(history, g_bytes_new(record.data, record.size));
    }
    history->unsaved = 0;
    history->file_bytes = at == size ? size : 0;
}

static void release(void *record) { g_bytes_unref(record); }

void history_close(History *history) {
    g_queue_clear_full(&history->records, release);
    g_free(history->path);
}

GPtrArray *history_newest(const History *history, uint32_t most) {
    uint32_t count = MIN(most, history->records.length);
    GPtrArray *records = g_ptr_array_new_full(count, release);
    g_ptr_array_set_size(records, (int)count);
    for (const GList *link = history->records.tail; count; link = link->prev)
        records->pdata[--count] = g_bytes_ref(link->data);
    return records;
}

HistoryWrite history_take_unsaved(History *history) {
    bool replaces =
        history->unsaved && (!history->file_bytes || history->file_bytes > 2 * history->bytes + SPARE_FILE_BYTES);
    HistoryWrite write = {history->path, history_newest(history, replaces ? UINT32_MAX : history->unsaved), replaces};
    history->unsaved = 0;
    if (replaces)
        history->file_bytes = 1;
    for (guint i = 0; i < write.records->len; i++)
        history->file_bytes += sizeof(RecordHead) + g_bytes_get_size(write.records->pdata[i]);
    return write;
}

static bool write_records(const char *path, HistoryWrite write) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC | (write.replaces ? O_CREAT | O_TRUNC : O_APPEND), 0600);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "a");
    if (!file)
        return false;
    bool ok = !write.replaces || fputc(HISTORY_VERSION, file) != EOF;
    for (guint i = 0; ok && i < write.records->len; i++) {
        Text record;
        record.data = g_bytes_get_data(write.records->pdata[i], &record.size);
        RecordHead head = {record.size, stored_checksum(record)};
        ok = fwrite(&head, sizeof head, 1, file) == 1 && fwrite(record.data, record.size, 1, file) == 1;
    }
    return fclose(file) == 0 && ok;
}

void history_write(HistoryWrite write) {
    g_autofree char *fresh = g_strconcat(write.path, ".new", NULL);
    if (write.records->len && !(write_records(write.replaces ? fresh : write.path, write) &&
                                (!write.replaces || rename(fresh, write.path) == 0)))
        log_line("Cannot write %s: %s.", write.path, g_strerror(errno));
    g_ptr_array_unref(write.records);
}
