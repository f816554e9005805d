/* parcel.h: the files of a `sixty load` on their way into an upload. A warehouse on this machine gets links to them,
 * and one named by -S gets copies. */
#pragma once
#include "common/base/list.h"
#include "common/files/upload.h"
#include "deploy/cli/client.h"
#include "proto/plan.pb-c.h"

typedef struct {
    Arena arena;
    char token[UPLOAD_TOKEN_SIZE + 1];
    char *folder; /* the upload itself, or for -S a temporary folder */
    char *progress_file;
    char **names;            /* as the user gave them */
    LIST(FileEntry *) files; /* a pipe's is a copy in the folder */
    uint64_t bytes;
    int64_t drawn_at;
    bool has_bar;
} Parcel;

/* A name of - is standard input. Call parcel_close afterwards, also after a failure. */
MUST_CHECK bool parcel_open(Parcel *parcel, const char *warehouse, char **names, Error *error);
void parcel_close(Parcel *parcel);

/* Sends the copies, if there are to be any. A failure has been reported. */
MUST_CHECK bool parcel_send(Parcel *parcel, Listener *listener);

/* Draws how much of the files has been read since the bar was last wiped, if standard error is a terminal. */
void parcel_draw_bar(Parcel *parcel, const char *doing);
void parcel_wipe_bar(Parcel *parcel);

/* A message with the paths of copies turned into the user's names. It lasts as long as the parcel. */
const char *parcel_with_names(Parcel *parcel, const char *message);
