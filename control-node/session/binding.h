/* binding.h: a frame's answers to the binder, and to the executor for the EXPR_HOST expressions among them. */
#pragma once
#include "control-node/session/state.h"

extern const BindSession frame_binding;
extern const Host frame_host;
