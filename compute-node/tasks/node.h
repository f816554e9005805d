/* node.h: a running compute node. It joins the control node, also a restarted one, and does what that asks. */
#pragma once
#include "common/base/settings.h"

typedef struct Node Node;

/* `id` counts from 1. `settings` must outlive it. NULL on an error. */
Node *node_start(const Settings *settings, uint32_t id, Error *error);
void node_stop(Node *node);
