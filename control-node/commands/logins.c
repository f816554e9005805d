/* logins.c: CREATE, ALTER and DROP LOGIN. */
#include "control-node/security/logins.h"

#include "common/base/password.h"
#include "common/base/settings.h"
#include "control-node/commands/security.h"
#include "control-node/parser/names.h"

enum { POLICY_LENGTH = 8, POLICY_KINDS = 3 };

static bool meets_policy(const char *password) {
    uint32_t kinds = 0;
    for (const char *c = password; *c; c++)
        kinds |= g_ascii_isupper(*c) ? 1 : g_ascii_islower(*c) ? 2 : g_ascii_isdigit(*c) ? 4 : 8;
    return g_utf8_strlen(password, -1) >= POLICY_LENGTH && __builtin_popcount(kinds) >= POLICY_KINDS;
}

static bool set_password(Job *job, Principal *login, AstOptions options) {
    const AstOption *password = ast_option(options, "PASSWORD");
    if (!password)
        return login->password_hash || login->id == SA_LOGIN || FAIL(job, ERR_SYNTAX, "A login needs a PASSWORD.");
    if (!*password->value || g_utf8_strlen(password->value, -1) > LONGEST_PASSWORD)
        return FAIL(job, ERR_WEAK_PASSWORD, "A password must have from 1 to %d characters.", LONGEST_PASSWORD);
    if (option_is_on(options, "CHECK_POLICY") && !meets_policy(password->value))
        return FAIL(job, ERR_WEAK_PASSWORD,
                    "The password needs %d characters, of %d kinds among capitals, small letters, digits and others.",
                    POLICY_LENGTH, POLICY_KINDS);
    if (login->id == SA_LOGIN)
        login->replaced_hash = job->context->warehouse->settings->password_hash;
    login->password_hash = password_hash(job->arena, password->value, job->error);
    return login->password_hash != NULL;
}

static bool set_name(Job *job, const Object *master, Principal *login, const char *name) {
    const Principal *holder = principal_named(master, name, true);
    if (holder && holder->id != login->id)
        return FAIL(job, ERR_LOGIN_EXISTS, "There is already a login named '%s'.", name);
    login->name = name;
    return true;
}

static bool apply_settings(Job *job, const Object *master, Principal *login, AstOptions options) {
    const AstOption *name = ast_option(options, "NAME"), *database = ast_option(options, "DEFAULT_DATABASE");
    const AstOption *language = ast_option(options, "DEFAULT_LANGUAGE");
    if (!require_known_options(job, options,
                               "PASSWORD,OLD_PASSWORD,NAME,DEFAULT_DATABASE,DEFAULT_LANGUAGE,CHECK_POLICY,CHECK_"
                               "EXPIRATION,ENABLE,DISABLE,",
                               "a login"))
        return false;
    if (option_is_on(options, "CHECK_EXPIRATION") || (language && !name_listed(language->value, "us_english,English,")))
        return FAIL(job, ERR_NOT_SUPPORTED,
                    "Sixty does not support CHECK_EXPIRATION, or a DEFAULT_LANGUAGE but us_english.");
    if (login->id == SA_LOGIN && (name || ast_option(options, "DISABLE")))
        return FAIL(job, ERR_SPECIAL_PRINCIPAL, "sa cannot be renamed or disabled.");
    if (database && !transaction_find_database(job->transaction, database->value))
        return FAIL(job, ERR_NO_SUCH_DATABASE, "There is no database named '%s'.", database->value);
    if (database)
        login->home = database->value;
    login->is_disabled = (login->is_disabled || ast_option(options, "DISABLE")) && !ast_option(options, "ENABLE");
    return (!name || set_name(job, master, login, name->value)) && set_password(job, login, options);
}

static bool drop(Job *job, Object *master, const Principal *login) {
    if (login->id == SA_LOGIN || login->id == transaction_actor(job->transaction)->login_id)
        return FAIL(job, ERR_SPECIAL_PRINCIPAL, "Neither sa nor the session's own login can be dropped.");
    ObjectList databases = transaction_children(job->transaction, 0, job->arena);
    FOR_EACH (database, databases)
        if ((*database)->owner_id == login->id)
            return FAIL(job, ERR_LOGIN_OWNS, "The login '%s' owns the database '%s'.", login->name, (*database)->name);
    remove_principal(master, login->id);
    return true;
}

/* Anyone may change their own password, given the old one. Only an admin may touch an admin. */
static bool authorize(Job *job, const AstSecurity *ast) {
    const Object *master = transaction_object(job->transaction, MASTER_ID);
    const Principal *login = ast->action == AST_CREATE_LOGIN ? NULL : principal_named(master, ast->name, true);
    const Actor *actor = transaction_actor(job->transaction);
    const AstOption *old = ast_option(ast->options, "OLD_PASSWORD");
    bool is_admin = login && (login->id == SA_LOGIN || principal_is_member(master, login->id, SYSADMIN_ROLE));
    bool is_own_password = login && login->id == actor->login_id && !actor->user_database_id && old &&
                           ast->options.count == 2 && ast_option(ast->options, "PASSWORD");
    if (!is_own_password && !access_manages(job->transaction, is_admin ? SYSADMIN_ROLE : LOGIN_MANAGER_ROLE))
        return refuse_action(job, is_admin ? "the sysadmin role" : "the loginmanager role of master");
    return !old || !login ||
           password_matches(login_password_hash(job->context->warehouse->settings, login), text_of(old->value)) ||
           FAIL(job, ERR_NOT_FOUND, "The old password of '%s' is wrong.", login->name);
}

bool change_login(Job *job, const AstSecurity *ast) {
    Object *master = authorize(job, ast) ? security_open(job, MASTER_ID) : NULL;
    if (!master)
        return false;
    Principal login = {FIRST_STORED_PRINCIPAL + transaction_new_id(job->transaction, false), .kind = PRINCIPAL_LOGIN};
    const Principal *existing = principal_named(master, ast->name, true);
    if (ast->action != AST_CREATE_LOGIN && !existing)
        return ast->if_exists || FAIL(job, ERR_NOT_FOUND, "There is no login named '%s'.", ast->name);
    if (ast->action == AST_DROP_LOGIN)
        return drop(job, master, existing) && transaction_define(job->transaction, master);
    if (ast->action == AST_ALTER_LOGIN)
        login = *existing;
    if ((ast->action == AST_CREATE_LOGIN && !set_name(job, master, &login, ast->name)) ||
        !apply_settings(job, master, &login, ast->options))
        return false;
    for (uint32_t i = master->security.principals.count; i--;)
        if (master->security.principals.items[i].id == login.id)
            LIST_REMOVE(master->security.principals, i);
    LIST_PUSH(job->arena, master->security.principals, login);
    return transaction_define(job->transaction, master);
}
