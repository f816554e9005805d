/* password.h: salted Argon2id hashes, in the encoded form that names their parameters. Each call takes tens of ms. */
#pragma once
#include "common/base/arena.h"
#include "common/base/error.h"

enum { LONGEST_PASSWORD = 128 }; /* characters: what a TDS login can carry */

/* NULL on an error. */
const char *password_hash(Arena *arena, const char *password, Error *error);
bool password_matches(const char *hash, Text password);
