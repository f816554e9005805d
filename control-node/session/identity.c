/* identity.c: see identity.h. */
#include "control-node/session/identity.h"

#include "control-node/security/access.h"
#include "control-node/session/scalars.h"

enum { SHOWN_SA_ID = 1 };

bool session_use(Session *session, const char *name, Error *error) {
    Transaction *transaction = session->transaction;
    transaction_statement_begin(transaction);
    const Object *database = transaction_find_database(transaction, name);
    bool ok =
        (!database || access_require_entry(transaction, database, error)) && transaction_use(transaction, name, error);
    return transaction_statement_end(transaction, ok, error);
}

bool session_require(Session *session, Permission permission, Error *error) {
    transaction_statement_begin(session->transaction);
    return transaction_statement_end(session->transaction,
                                     access_require(session->transaction, permission, NULL, error), error);
}

/* A session keeps its login's id, so that it cannot become a later login of the same name. */
static bool enter_first_database(Session *session, Error *error) {
    const Object *master = transaction_object(session->transaction, MASTER_ID);
    const Principal *login = session->login_id == NO_LOGIN ? principal_named(master, session->start.login, true)
                                                           : principal_with_id(master, session->login_id, true);
    transaction_actor(session->transaction)->login_id = login ? login->id : NO_LOGIN;
    if (!login)
        return error_set(error, ERR_LOGIN_FAILED, "Login failed for user '%s'.", session->start.login);
    session->login_id = login->id;
    const char *asked = session->start.database;
    if (session_use(session, *asked ? asked : login->home ? login->home : "dw", error) || !*asked)
        return true;
    return error_set(error, ERR_CANNOT_OPEN_DATABASE, "Cannot open the database '%s', which the login names.", asked);
}

bool session_log_in(Session *session, Error *error) {
    session->impersonations = 0;
    transaction_statement_begin(session->transaction);
    return transaction_statement_end(session->transaction, enter_first_database(session, error), error);
}

static bool impersonate(Transaction *transaction, const char *name, bool is_login, Error *error) {
    const Object *database =
        is_login ? transaction_object(transaction, MASTER_ID) : access_database_of(transaction, NULL);
    const Principal *principal = principal_named(database, name, is_login);
    Actor *actor = transaction_actor(transaction);
    if (!principal || principal->kind == PRINCIPAL_ROLE ||
        !(is_login ? access_is_admin(transaction) : access_allows_impersonating(transaction, database, principal->id)))
        return error_set(error, is_login ? ERR_CANNOT_BE_LOGIN : ERR_CANNOT_BE_USER,
                         "Cannot execute as '%s': there is no such %s, or you may not impersonate it.", name,
                         is_login ? "login" : "user");
    *actor = is_login ? (Actor){principal->id, .routine_id = actor->routine_id}
                      : (Actor){actor->login_id, principal->id, database->id, actor->routine_id};
    return true;
}

bool run_execute_as(Frame *frame, const AstStatement *statement, Error *error) {
    Session *session = frame->session;
    Actor before = *transaction_actor(session->transaction);
    const char *name;
    if (session->impersonations == MOST_NESTING)
        return error_set(error, ERR_NESTING_LIMIT, "EXECUTE AS is nested more than %d levels deep.", MOST_NESTING);
    bool is_final = ast_option(statement->options, "NO REVERT");
    if (is_final && frame->caller)
        return error_set(error, ERR_CANNOT_REVERT, "NO REVERT cannot be used in a procedure or dynamic SQL.");
    if (!frame_evaluate_string(frame, statement->args.items[0], &name, error))
        return false;
    statement_begin(frame);
    if (!statement_end(frame, impersonate(session->transaction, name, strcmp(statement->name, "LOGIN") == 0, error),
                       error))
        return false;
    session->reverts[session->impersonations++] = (Revert){before, is_final};
    return true;
}

/* It undoes only an EXECUTE AS of its own frame, or of an earlier batch. */
bool run_revert(Frame *frame, const AstStatement *statement UNUSED, Error *error) {
    Session *session = frame->session;
    if (session->impersonations == (frame->caller ? frame->callers_impersonations : 0))
        return true;
    if (session->reverts[session->impersonations - 1].is_final)
        return error_set(error, ERR_CANNOT_REVERT, "This EXECUTE AS was WITH NO REVERT.");
    *transaction_actor(session->transaction) = session->reverts[--session->impersonations].actor;
    return true;
}

typedef struct {
    Transaction *transaction;
    const Object *master, *database;
    Arena *arena;
    const Typed *args;
    uint32_t count;
} Question;

static const char *text_at(const Question *q, uint32_t i) {
    return i < q->count && type_is_text(q->args[i].type) && !q->args[i].value.is_null
               ? arena_string(q->arena, q->args[i].value.text)
               : NULL;
}

static const Principal *own_login(const Question *q) {
    const Actor *actor = transaction_actor(q->transaction);
    const Object *home = actor->user_database_id ? transaction_object(q->transaction, actor->user_database_id) : NULL;
    const Principal *user = home ? principal_with_id(home, actor->user_id, false) : NULL;
    uint32_t id = !actor->user_database_id ? actor->login_id
                  : !user                  ? NO_LOGIN
                  : user->id == DBO_USER   ? home->owner_id
                                           : user->login_id;
    return principal_with_id(q->master, id, true);
}

/* The one that argument `i` names or numbers, or with no such argument the actor's own. */
static const Principal *principal_at(const Question *q, uint32_t i, bool is_login) {
    const Object *database = is_login ? q->master : q->database;
    if (i >= q->count)
        return is_login ? own_login(q) : access_user(q->transaction, database);
    Value value = q->args[i].value;
    if (value.is_null)
        return NULL;
    if (type_is_text(q->args[i].type))
        return principal_named(database, text_at(q, i), is_login);
    return principal_with_id(database, is_login && value.integer == SHOWN_SA_ID ? SA_LOGIN : (uint32_t)value.integer,
                             is_login);
}

static Value has_permission(const Question *q) {
    const char *target = text_at(q, 0), *class = text_at(q, 1), *name = text_at(q, 2);
    if (!name || !class || names_equal(class, "SERVER"))
        return name ? integer_value(access_is_admin(q->transaction)) : NULL_VALUE;
    AstName parts = {.name = q->database->name};
    if (target && !parse_name(q->arena, text_of(target), &parts))
        return NULL_VALUE;
    const Object *on = names_equal(class, "DATABASE") ? transaction_find_database(q->transaction, parts.name)
                       : names_equal(class, "SCHEMA")
                           ? transaction_find_schema(q->transaction, q->database->id, parts.name)
                           : transaction_resolve(q->transaction, parts);
    if (!on || names_equal(name, "ANY"))
        return integer_value(on ? access_shows(q->transaction, on) : parts.schema && names_equal(parts.schema, "sys"));
    int32_t position = text_at(q, 3) ? table_find_column(&on->table, text_at(q, 3)) : -1;
    Use use = {0, on, position < 0 ? WHOLE_OBJECT : on->table.columns.items[position].id};
    for (; use.permission < PERMISSION_COUNT; use.permission++)
        if (names_equal(PERMISSION_NAMES[use.permission], name))
            return integer_value(access_allows_column(q->transaction, use.permission, on, use.column_id));
    return NULL_VALUE;
}

static Value answer(const Question *q, IdentityQuestion question) {
    const Principal *first = principal_at(q, 0, question <= ASK_LOGIN_ID),
                    *member = principal_at(q, 1, question == ASK_IS_ADMIN);
    const char *name = text_at(q, 0);
    const Object *database =
        question == ASK_HAS_DATABASE && name ? transaction_find_database(q->transaction, name) : NULL;
    Error ignored;
    switch (question) {
    case ASK_LOGIN_NAME:
    case ASK_USER_NAME:
        return string_value(first ? arena_string(q->arena, text_of(first->name)) : NULL);
    case ASK_LOGIN_ID:
    case ASK_USER_ID:
        return !first ? NULL_VALUE
                      : integer_value(question == ASK_LOGIN_ID && first->id == SA_LOGIN ? SHOWN_SA_ID : first->id);
    case ASK_IS_MEMBER:
        return first && member ? integer_value(principal_is_member(q->database, member->id, first->id)) : NULL_VALUE;
    case ASK_IS_ADMIN:
        if (!name || !names_equal(name, "sysadmin") || (q->count > 1 && !member))
            return name && names_equal(name, "public") ? integer_value(1) : NULL_VALUE;
        return integer_value(q->count < 2
                                 ? access_is_admin(q->transaction)
                                 : member->id == SA_LOGIN || principal_is_member(q->master, member->id, SYSADMIN_ROLE));
    case ASK_HAS_DATABASE:
        return database ? integer_value(access_require_entry(q->transaction, database, &ignored)) : NULL_VALUE;
    default:
        return has_permission(q);
    }
}

Value identity_answer(Session *session, IdentityQuestion question, Arena *arena, const Typed *args, uint32_t count) {
    Transaction *transaction = session->transaction;
    transaction_statement_begin(transaction);
    Question asked = {
        transaction, transaction_object(transaction, MASTER_ID), access_database_of(transaction, NULL), arena, args,
        count};
    Value value = answer(&asked, question);
    Error ignored;
    transaction_statement_end(transaction, true, &ignored);
    return value;
}
