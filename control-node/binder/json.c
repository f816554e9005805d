/* json.c: FOR JSON. */
#include "control-node/binder/binding.h"

bool rows_to_json(Binder *binder, const AstQuery *query, Rows *rows UNUSED) {
    return bind_fail(binder, query->line, ERR_NOT_SUPPORTED, "FOR JSON is not supported.");
}
