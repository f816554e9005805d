/* history.h: the latest records of one kind, in memory and in a file. Its owner keeps threads apart. */
#pragma once
#include <glib.h>

#include "common/base/base.h"

typedef struct {
    uint32_t most_records;
    size_t most_bytes;
    char *path;
    GQueue records; /* GBytes, oldest first */
    size_t bytes, file_bytes;
    uint32_t unsaved; /* how many of the newest the file lacks */
} History;

void history_open(History *history, const char *folder, const char *name, uint32_t most_records, size_t most_bytes);
void history_close(History *history);

/* Takes over the reference. */
void history_add(History *history, GBytes *record);

/* References to the `most` newest, oldest first. */
GPtrArray *history_newest(const History *history, uint32_t most);

/* Saving has two halves, so that the slow one needs no lock. */
typedef struct {
    const char *path;
    GPtrArray *records;
    bool replaces;
} HistoryWrite;

HistoryWrite history_take_unsaved(History *history);
void history_write(HistoryWrite write);
