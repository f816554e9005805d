/* interpreter.h: runs a frame's instructions, and decides how far each error reaches. */
#pragma once
#include "control-node/session/frame.h"

/* Only a function fails, and its error is then its caller's statement's. Other frames deal with their errors, and
 * leave `abandoned` set if one ended them. */
MUST_CHECK bool frame_run(Frame *frame, Error *error);

/* What an error does if no TRY catches it. */
typedef enum {
    STOPS_NOTHING,   /* RAISERROR: XACT_ABORT does not apply */
    STOPS_STATEMENT, /* XACT_ABORT makes these three STOPS_TRANSACTION */
    STOPS_FRAME,     /* only a caller's TRY can catch it */
    STOPS_BATCH,     /* THROW */
    STOPS_TRANSACTION,
} Stops;

/* Raises an error in the current instruction, which then returns true. `procedure` is where the error arose. */
void frame_raise(Frame *frame, const Error *error, const char *procedure, Stops stops);

/* Raises an error from the layers below, which reaches as far as its number says. */
void frame_fail(Frame *frame, const Error *error);

/* The error of the innermost CATCH block that the frame or a caller is in, or NULL. */
const Fault *frame_caught(const Frame *frame);
