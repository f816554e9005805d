/* lookup.h: a type from its T-SQL name and arguments. */
#pragma once
#include "common/base/error.h"
#include "common/types/type.h"

/* The length of a text or binary type that is written without one. */
enum { DECLARED_DEFAULT_LENGTH = 1, CAST_DEFAULT_LENGTH = 30 };

/* `name` is in any case, and may be a synonym ("integer", "double precision", "sysname", "text"). `args` are the
 * numbers in parentheses, with LENGTH_MAX for `max`. Text gets `collation`. */
MUST_CHECK bool type_lookup(const char *name, const int64_t *args, uint32_t arg_count, int32_t default_length,
                            Collation collation, Type *type, Error *error);

/* What sys.types, sys.columns and SQL_VARIANT_PROPERTY report. */
int type_system_id(TypeId id);
int type_max_bytes(Type type); /* -1 for (max) */
int type_precision(Type type);
int type_scale(Type type);
