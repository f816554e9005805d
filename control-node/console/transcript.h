/* transcript.h: runs a batch and gives its reply as JSON, cut to what a page can show. */
#pragma once
#include <jansson.h>

#include "control-node/session/session.h"

/* {"events": [...], "omitted": events left out, "database": name, "milliseconds": n}. An event is one of
 *   {"columns": [{"name", "type", "numeric"}], "rows": [[text or null]], "count": all rows, shown or not}
 *   {"affected": n}
 *   {"message", "number", "severity", "line"} */
json_t *transcript_of(Session *session, Text batch);
