/* uploads.h: sp_upload, by which a client sends the files of a load. A session holds one upload at a time. */
#pragma once
#include "control-node/session/state.h"

MUST_CHECK bool receive_upload(Frame *frame, Error *error);
void session_drop_upload(Session *session);
