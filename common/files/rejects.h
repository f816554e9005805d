/* rejects.h: what becomes of bad rows. They are counted and written to error files, and one too many fails the read. */
#pragma once
#include <glib.h>
#include <stdatomic.h>

#include "common/files/file.h"
#include "common/files/text_stream.h"

typedef struct {
    const FileEntry *file;
    uint64_t offset, line;
} LinePlace;

/* Shared by the readers of one PlanFile on a node. */
typedef struct {
    const PlanFile *plan;
    char line_end;
    _Atomic uint64_t *count;
    GMutex lock;
    LinePlace counted; /* where a reader left off counting lines */
} Rejects;

typedef struct {
    const FileEntry *file;
    uint64_t offset;
    Text bytes; /* the whole row, with its terminator */
    uint32_t field;
    Text value;
    int32_t number;
    const char *reason; /* what is said of the value */
} BadRow;

/* One reader's. Set the first two members, and zero the rest. */
typedef struct {
    Rejects *rejects;
    uint32_t share;
    OutputFile *rows, *reasons;
    LinePlace place;
    TextStream *stream; /* lines are counted only for bad rows, by reading the file again */
    char *buffer;
    Text uncounted;
} RejectLog;

/* The rows of a file must come in order. False if the read must stop. */
MUST_CHECK bool reject_row(RejectLog *log, const BadRow *row, Error *error);

/* For a row that stops the read however many may be bad. Returns false. */
bool fail_at_row(RejectLog *log, const BadRow *row, Error *error);

/* False if the error files could not be written in full. */
bool reject_log_close(RejectLog *log, Error *error);
