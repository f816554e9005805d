/* incoming.h: the typed values that clients send, as arguments of remote calls and as rows of a bulk copy.
 * A value that is given out is valid for its type. After an overrun, which the caller checks, it means nothing. */
#pragma once
#include "control-node/tds/columns.h"
#include "control-node/tds/reader.h"

typedef enum { AS_BYTES, AS_UTF8, AS_UTF16, AS_LATIN1, AS_OTHER_CODE_PAGE } Encoding;

typedef struct {
    Type type; /* text and binary are always of the varying kind, and their values may pass the length */
    Frame frame;
    uint32_t size; /* of a value that has no frame */
    Encoding encoding;
    bool is_old_blob; /* text, ntext or image: the length has four bytes, all ones for NULL */
} IncomingType;

MUST_CHECK bool incoming_type(Reader *reader, IncomingType *type, Error *error);

/* Text is copied into `arena`. */
MUST_CHECK bool incoming_value(Arena *arena, Reader *reader, const IncomingType *type, Value *value, Error *error);

/* The declared type, as (max) if the value is longer than that says. */
Type incoming_type_holding(const IncomingType *type, Value value);
