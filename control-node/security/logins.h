/* logins.h: checks passwords, for every door into the warehouse. Any thread but an event loop's may call these. */
#pragma once
#include "control-node/catalog/transaction.h"
#include "control-node/session/session.h"

/* `address` is the client's. A refusal takes at least half a second, and holds up only attempts from that address. */
bool login_authenticate(const Warehouse *warehouse, const char *login, Text password, const char *address);

/* The hash that the login's password must match. */
const char *login_password_hash(const Settings *settings, const Principal *login);
