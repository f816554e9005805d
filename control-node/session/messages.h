/* messages.h: PRINT, RAISERROR and THROW. */
#pragma once
#include "control-node/session/state.h"

StatementRunner run_print, run_raiserror, run_throw;

/* A message for the client that is not an error. */
void frame_inform(Frame *frame, const char *format, ...) PRINTF_LIKE(2, 3);

/* Fills in the % specifications of RAISERROR and FORMATMESSAGE. NULL on an error. */
const char *message_format(Arena *arena, Text format, const Typed *args, uint32_t count, Error *error);
