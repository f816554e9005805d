/* built_ins.h: the @@ variables, and the functions whose value depends on the session or the clock. */
#pragma once
#include "common/types/moment.h"
#include "control-node/session/state.h"

typedef struct BuiltIn BuiltIn;

/* In any case. NULL if there is none. */
const BuiltIn *built_in_find(const char *name);

/* Checks the number of arguments, replaces each by its conversion to the parameter's type, and gives the result's. */
MUST_CHECK bool built_in_bind(const BuiltIn *built_in, Frame *frame, Arena *arena, const Expr **args, uint32_t count,
                              Type *result, Error *error);

/* Text is put in `arena`. */
MUST_CHECK bool built_in_compute(const BuiltIn *built_in, Frame *frame, Arena *arena, const Typed *args, uint32_t count,
                                 Value *result, Error *error);

/* Local time. It stands still for a statement. */
Moment frame_now(Frame *frame);

/* What sp_set_session_context stores. */
typedef struct {
    bool read_only;
    Value value; /* a sql_variant */
    char bytes[];
} ContextValue;
