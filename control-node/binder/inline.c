/* inline.c: calls of the user's scalar functions. A body of DECLARE, SET, IF and RETURN is run on expressions in place
 * of values, which gives one expression that every node can compute. The session runs any other body. */
#include "common/types/lookup.h"
#include "control-node/binder/binding.h"
#include "control-node/catalog/object.h"
#include "control-node/parser/parser.h"

enum { MOST_STATEMENTS = 300, MOST_NODES = 2000, MOST_NESTED_INLININGS = 2000 };

bool declared_type(Binder *binder, const AstType *name, Type *type) {
    return bind_type(binder->context, name, DECLARED_DEFAULT_LENGTH, type, binder->error);
}

bool bind_arguments(const Site *site, const AstModule *function, AstExprs args, FieldList *parameters) {
    Binder *binder = site->binder;
    if (args.count > function->parameters.count)
        return bind_fail(binder, 0, ERR_TOO_MANY_ARGUMENTS,
                         "Procedure or function %s has too many arguments specified.",
                         name_text(binder, function->name));
    if (args.count < function->parameters.count)
        return bind_fail(binder, 0, ERR_TOO_FEW_ARGUMENTS,
                         "An insufficient number of arguments were supplied for the procedure or function %s.",
                         name_text(binder, function->name));
    for (uint32_t i = 0; i < args.count; i++) {
        const AstVariable *parameter = &function->parameters.items[i];
        const AstExpr *given = args.items[i]->kind == AST_DEFAULT ? parameter->value : args.items[i];
        Type type;
        if (parameter->readonly) {
            if (!given || given->kind != AST_VARIABLE)
                return bind_fail(binder, 0, ERR_TYPE_CLASH, "The parameter %s takes a table variable.",
                                 parameter->name);
            const Expr *table = make_text(binder, table_variable_name(binder, given->name));
            LIST_PUSH(binder->arena, *parameters, field_of(parameter->name, table));
            continue;
        }
        if (!declared_type(binder, &parameter->type, &type))
            return false;
        const Expr *value = given ? bind_expr(site, given) : expr_null(binder->arena, type);
        if (!(value = make_cast(binder, value, type, CAST_IMPLICIT)))
            return false;
        LIST_PUSH(binder->arena, *parameters, field_of(parameter->name, value));
    }
    return true;
}

typedef struct {
    Site site;
    Module module;
    Type returns;
    int32_t statements_left;
} Inliner;

/* The statements still to run: those of a block, then what follows the block. */
typedef struct Remainder Remainder;
struct Remainder {
    AstStatement *const *statements;
    uint32_t count;
    const Remainder *then;
};

/* A variable is replaced by its value at each use, so that must be cheap and give the same each time. */
static const Expr *usable(Inliner *inliner, const Expr *value, Type type) {
    value = make_cast(inliner->site.binder, value, type, CAST_IMPLICIT);
    return value && !value->is_volatile && !value->needs_host && value->size <= MOST_NODES ? value : NULL;
}

/* With `when`, it keeps its value otherwise. */
static bool assign_value(Inliner *inliner, const char *name, const Expr *value, const Expr *when) {
    FieldList variables = inliner->module.variables;
    int32_t at = field_find(variables, name, 0);
    const Expr *old = at < 0 ? NULL : variables.items[at].value;
    if (!old || !(value = usable(inliner, value, old->type)) ||
        (when && !(value = usable(inliner, make_if(inliner->site.binder, when, value, old), old->type))))
        return false;
    variables.items[at].value = value;
    return true;
}

static bool assign(Inliner *inliner, const char *name, const AstExpr *syntax) {
    return assign_value(inliner, name, bind_expr(&inliner->site, syntax), NULL);
}

static bool declare(Inliner *inliner, AstVariables variables) {
    Binder *binder = inliner->site.binder;
    FOR_EACH (variable, variables) {
        Type type;
        if (variable->table || variable->is_cursor || !declared_type(binder, &variable->type, &type))
            return false;
        LIST_PUSH(binder->arena, inliner->module.variables, field_of(variable->name, expr_null(binder->arena, type)));
        if (variable->value && !assign(inliner, variable->name, variable->value))
            return false;
    }
    return true;
}

static bool reads_assigned(const AstExpr *expr, AstItems items) {
    FOR_EACH (item, items)
        if (expr->kind == AST_VARIABLE && names_equal(expr->name, item->variable))
            return true;
    FOR_EACH (arg, expr->args)
        if (reads_assigned(*arg, items))
            return true;
    return false;
}

/* The last row's values stay, unless each row builds on the one before. */
static bool assign_last_row(Inliner *inliner, const AstQuery *query) {
    Binder *binder = inliner->site.binder;
    Rows rows;
    FOR_EACH (item, query->items)
        if (reads_assigned(item->expr, query->items))
            return false;
    if (!bind_query(binder, NULL, query, &rows))
        return false;
    if (!has_at_most_one_row(rows.rel)) {
        LIST_OWN(binder->arena, rows.order);
        FOR_EACH (key, rows.order)
            key->descending = !key->descending;
        rows.rel = limit_rows(binder, rows.rel, rows.order, 1, 0);
    }
    if (!rows_settle(binder, &rows))
        return false;
    const Expr *present = join_optional_row(&inliner->site, &rows);
    FOR_EACH (field, rows.fields)
        if (!assign_value(inliner, field->name, field->value, present))
            return false;
    return true;
}

/* SELECT @a = ..., @b = ... */
static bool assign_items(Inliner *inliner, const AstQuery *query) {
    if (query->kind != AST_QUERY_SELECT || !query->items.items[0].variable || query->for_json.count)
        return false;
    if (query->from.count || query->where || query->having || query->top.count || query->offset || query->with.count)
        return assign_last_row(inliner, query);
    FOR_EACH (item, query->items)
        if (!assign(inliner, item->variable, item->expr))
            return false;
    return true;
}

static const Expr *run(Inliner *inliner, Remainder rest);

/* Each branch runs to the end of the function, with variables of its own. */
static const Expr *branch(Inliner *inliner, const AstStatement *choice, const Remainder *rest) {
    Binder *binder = inliner->site.binder;
    FieldList before = inliner->module.variables;
    ExprList args = {0};
    for (uint32_t i = 0; i <= choice->args.count; i++) {
        inliner->module.variables = before;
        LIST_OWN(binder->arena, inliner->module.variables);
        if (i < choice->args.count && !bind_exprs(&inliner->site, (AstExprs){&choice->args.items[i], 1}, &args))
            return NULL;
        const Expr *result = run(inliner, (Remainder){choice->body.items + i, i < choice->body.count, rest});
        if (!result)
            return NULL;
        LIST_PUSH(binder->arena, args, result);
    }
    return usable(inliner, expr_case(binder->arena, args.items, args.count, binder->error), inliner->returns);
}

/* Returns the function's result, or NULL if it cannot be written as an expression. */
static const Expr *run(Inliner *inliner, Remainder rest) {
    for (bool going = true; going && inliner->statements_left-- > 0;) {
        while (!rest.count && rest.then)
            rest = *rest.then;
        if (!rest.count)
            return NULL;
        const AstStatement *statement = *rest.statements++;
        rest.count--;
        switch (statement->kind) {
        case AST_RETURN:
            return usable(inliner, bind_expr(&inliner->site, statement->args.items[0]), inliner->returns);
        case AST_BLOCK:
            return run(inliner, (Remainder){statement->body.items, statement->body.count, &rest});
        case AST_IF:
            return branch(inliner, statement, &rest);
        case AST_DECLARE:
            going = declare(inliner, statement->variables);
            break;
        case AST_SET_VARIABLE:
            going = assign(inliner, statement->name, statement->args.items[0]);
            break;
        default:
            going = statement->kind == AST_SELECT && assign_items(inliner, statement->select.query);
        }
    }
    return NULL;
}

static bool is_being_inlined(const Binder *binder, const BindObject *function) {
    for (const Module *module = binder->module; module; module = module->caller)
        if (module->object->handle == function->handle)
            return true;
    return false;
}

/* An error in the body is left for the session to raise, if a call ever reaches it. */
static const Expr *try_inline(const Site *site, const BindObject *function, const AstModule *definition,
                              FieldList parameters, Type returns) {
    Binder *binder = site->binder;
    Steps steps = {0};
    Inliner inliner = {{binder, CLAUSE_OTHER, &steps}, {function, parameters, true}, returns, MOST_STATEMENTS};
    LIST_OWN(binder->arena, inliner.module.variables);
    FOR_EACH (parameter, parameters)
        if (!usable(&inliner, parameter->value, parameter->value->type))
            return NULL;
    binder->nested_inlinings += binder->module != NULL;
    bool changes_user =
        ast_option(definition->options, "EXECUTE AS") || ast_option(definition->options, "EXECUTE AS USER");
    if (changes_user || binder->nested_inlinings > MOST_NESTED_INLININGS || is_being_inlined(binder, function) ||
        !module_enter(binder, &inliner.module, 0))
        return NULL;
    const Expr *result = run(&inliner, (Remainder){definition->body.items, definition->body.count});
    module_leave(binder);
    if (!result || (steps.rels.count && (site->clause == CLAUSE_RULE || site->live.count)))
        return NULL;
    FOR_EACH (step, steps.rels)
        steps_add(binder, site->steps, *step);
    return result;
}

const Expr *bind_user_function(const Site *site, const AstExpr *call) {
    Binder *binder = site->binder;
    const BindObject *function;
    const AstModule *definition = NULL;
    if (!find_object(binder, call->call->name, ACCESS_READ, &function))
        return NULL;
    if (function && function->kind == BIND_FUNCTION &&
        !(definition = parse_module(binder->arena, function->definition, binder->error)))
        return NULL;
    if (!definition || definition->kind != AST_MODULE_SCALAR_FUNCTION)
        return bind_fail(binder, call->line, ERR_NO_SUCH_USER_FUNCTION,
                         "Cannot find either column \"%s\" or the user-defined function or aggregate \"%s\", or the "
                         "name is ambiguous.",
                         call->call->name.schema ? call->call->name.schema : "", name_text(binder, call->call->name));
    FieldList parameters = {0};
    Type returns;
    if (!permit_use(binder, function, PERMISSION_EXECUTE) ||
        !bind_arguments(site, definition, call->args, &parameters) ||
        !declared_type(binder, &definition->returns.type, &returns))
        return NULL;
    ExprList args = {0}, known = {0};
    FOR_EACH (parameter, parameters) {
        LIST_PUSH(binder->arena, args, parameter->value);
        LIST_PUSH(binder->arena, known, expr_not(binder->arena, expr_is_null(binder->arena, parameter->value)));
    }
    BindSession *session = binder->context->session;
    const Expr *result = try_inline(site, function, definition, parameters, returns);
    if (!result)
        result =
            session->scalar_function(session, binder->arena, function, returns, args.items, args.count, binder->error);
    if (!ast_option(definition->options, "RETURNS NULL ON NULL INPUT"))
        return result;
    return make_if(binder, expr_and(binder->arena, known.items, known.count), result, NULL);
}
