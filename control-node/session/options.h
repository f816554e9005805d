/* options.h: SET options, and USE. */
#pragma once
#include "control-node/session/state.h"

extern const Options DEFAULT_OPTIONS;

StatementRunner run_set_option, run_use;

void options_restore(Session *session, Options options);
const char *options_language(const Options *options);

/* All that binding takes from the options and the database, as one number. */
uint64_t options_for_binding(const Session *session);
