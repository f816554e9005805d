/* names.c: comparing names without regard to case. */
#include "control-node/parser/names.h"

#include "common/types/collation.h"
#include "control-node/parser/ast.h"

static guint hash_name(gconstpointer key) { return (guint)text_hash(COLLATION_CI_AS, text_of(key)); }

static gboolean names_equal(gconstpointer a, gconstpointer b) {
    return text_equal(COLLATION_CI_AS, text_of(a), text_of(b));
}

GHashTable *name_table_new(GDestroyNotify free_value) {
    return g_hash_table_new_full(hash_name, names_equal, NULL, free_value);
}

bool name_listed(const char *name, const char *names) {
    size_t size = strlen(name);
    for (const char *end; (end = strchr(names, ',')); names = end + 1)
        if ((size_t)(end - names) == size && g_ascii_strncasecmp(name, names, size) == 0)
            return true;
    return false;
}

const AstOption *ast_option(AstOptions options, const char *name) {
    FOR_EACH (option, options)
        if (g_ascii_strcasecmp(option->name, name) == 0)
            return option;
    return NULL;
}
