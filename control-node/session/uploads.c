/* uploads.c: see uploads.h. */
#include "control-node/session/uploads.h"

#include "common/files/upload.h"
#include "control-node/session/frame.h"
#include "control-node/session/identity.h"

enum { MOST_UPLOADED_FILES = 100000 };

void session_drop_upload(Session *session) {
    if (session->upload)
        upload_remove(session->upload);
    g_clear_pointer(&session->upload, g_free);
}

bool receive_upload(Frame *frame, Error *error) {
    Session *session = frame->session;
    if (!session_require(session, PERMISSION_BULK, error))
        return false;
    const char *token = frame_string(frame, 0);
    Value file = frame->variables[1].value, bytes = frame->variables[2].value;
    g_autofree char *folder = token ? upload_folder(session->warehouse->settings, token) : NULL;
    if (!folder || file.is_null || file.integer < 0 || file.integer >= MOST_UPLOADED_FILES)
        return error_set(error, ERR_BAD_PROCEDURE_ARGUMENT,
                         "sp_upload needs a token of %d hex digits, and a file number below %d.", UPLOAD_TOKEN_SIZE,
                         MOST_UPLOADED_FILES);
    if (g_strcmp0(folder, session->upload) != 0) {
        session_drop_upload(session);
        if (!upload_create(folder, error))
            return false;
        session->upload = g_steal_pointer(&folder);
    }
    return upload_append(session->upload, (uint32_t)file.integer, bytes.is_null ? TEXT("") : bytes.text, error);
}
