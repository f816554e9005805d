/* access.h: decides what a transaction's Actor may do. Call these inside a statement. README.md argues the design. */
#pragma once
#include "control-node/catalog/transaction.h"

extern const char *const PERMISSION_NAMES[PERMISSION_COUNT];

/* The principals that no database stores. It ends with one that has no name. */
extern const Principal FIXED_PRINCIPALS[];

/* A stored or fixed user or role, or with `is_login` a login of master. NULL if there is none. */
const Principal *principal_named(const Object *database, const char *name, bool is_login);
const Principal *principal_with_id(const Object *database, uint32_t id, bool is_login);

/* Directly or through other roles. A principal is a member of itself. */
bool principal_is_member(const Object *database, uint32_t member_id, uint32_t role_id);

const Object *access_database_of(Transaction *transaction, const Object *object); /* NULL: the current one */
uint32_t access_owner_of(Transaction *transaction, const Object *object);

/* sa or a member of sysadmin, and not under EXECUTE AS USER. Nothing is refused to it. */
bool access_is_admin(Transaction *transaction);

/* The actor's user in a database, or NULL. */
const Principal *access_user(Transaction *transaction, const Object *database);
bool access_is_member(Transaction *transaction, const Object *database, uint32_t role_id);

/* Where the actor's names without a schema are sought first, and made. NULL for dbo, as it is inside a routine. */
const char *access_default_schema(Transaction *transaction, uint32_t database_id);

/* An admin, or a member of that role of master who is not under EXECUTE AS USER. */
bool access_manages(Transaction *transaction, uint32_t role_id);

/* `on` is an object, a schema or a database; NULL means the current database. */
bool access_allows(Transaction *transaction, Permission permission, const Object *on);
MUST_CHECK bool access_require(Transaction *transaction, Permission permission, const Object *on, Error *error);
bool access_allows_column(Transaction *transaction, Permission permission, const Object *on, uint32_t column_id);
bool access_allows_impersonating(Transaction *transaction, const Object *database, uint32_t user_id);

enum { WHOLE_OBJECT = 0, ANY_COLUMN = UINT32_MAX };

/* Reading, writing or running something, which needs no permission from inside a module with the same owner. */
typedef struct {
    Permission permission;
    const Object *object;
    uint32_t column_id;
    const Object *module; /* the view, function or table whose text names it; NULL for the actor's routine, if any */
} Use;

MUST_CHECK bool access_require_use(Transaction *transaction, Use use, Error *error);

/* Whether catalog views and functions show it: the actor has some permission on it. */
bool access_shows(Transaction *transaction, const Object *object);

/* Fails with ERR_DATABASE_DENIED if the actor has no user there, or is denied CONNECT. */
MUST_CHECK bool access_require_entry(Transaction *transaction, const Object *database, Error *error);
