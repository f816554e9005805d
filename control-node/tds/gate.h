/* gate.h: the server's certificate, which every login goes through. Any thread may use a Gate. */
#pragma once
#include <openssl/ssl.h>

#include "control-node/tds/server.h"

typedef struct Gate Gate;

/* NULL on an error. */
Gate *gate_new(const TdsOptions *options, Error *error);
void gate_free(Gate *gate);

SSL_CTX *gate_tls(const Gate *gate);
