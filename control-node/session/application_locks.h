/* application_locks.h: sp_getapplock and sp_releaseapplock, through which jobs keep out of each other's way. */
#pragma once
#include "control-node/session/calls.h"

NativeBody get_application_lock, release_application_lock;

/* Frees those that the transaction owns. */
void application_locks_end_transaction(Session *session);
