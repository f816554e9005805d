/* authenticate.h: checks the password of the one login. */
#pragma once
#include <argon2.h>
#include <glib.h>

#include "common/base/settings.h"
#include "control-node/session/session.h"

static inline bool console_authenticate(const Warehouse *warehouse, const char *login, const char *password) {
    return g_ascii_strcasecmp(login, "sa") == 0 &&
           argon2id_verify(warehouse->settings->password_hash, password, strlen(password)) == ARGON2_OK;
}
