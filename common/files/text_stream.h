/* text_stream.h: a file's text as UTF-8, without its byte order mark. The first bytes of a file say whether it is
 * gzip, and a byte order mark overrides the encoding that was asked for. Offsets count the bytes that it gives. */
#pragma once
#include "common/base/error.h"
#include "proto/plan.pb-c.h"

typedef struct TextStream TextStream;

/* `file` must outlive it. NULL on an error. */
TextStream *text_stream_open(const FileEntry *file, FileEncoding encoding, Error *error);
void text_stream_close(TextStream *stream);

/* Only plain UTF-8 can be read from the middle. */
bool text_stream_can_seek(const TextStream *stream);
void text_stream_seek(TextStream *stream, uint64_t offset);

/* How far into the file itself it has read. */
uint64_t text_stream_file_position(const TextStream *stream);

/* `room` is at least 4. A `*size` of 0 is the end. */
MUST_CHECK bool text_stream_read(TextStream *stream, char *out, size_t room, size_t *size, Error *error);
