/* visits.h: the console's logged-in users, and the SQL that they run. Only the loop's thread may call these.
 *
 * A visit is known by a random token, which the page sends in a header. It is no cookie, so a browser never sends it
 * for another site. A visit has two sessions: the editor's, and one in which the other pages ask their questions. */
#pragma once
#include "control-node/console/http.h"
#include "control-node/session/session.h"

typedef struct Visits Visits;

Visits *visits_new(const Warehouse *warehouse, struct event_base *base);

/* Call it once the loop has halted. It cancels, waits, and answers every request that is still open. */
void visits_free(Visits *visits);

/* Logs out those who have been idle for long, which frees their locks. */
void visits_expire(Visits *visits);

/* Each answers the request, at once or later. */
typedef void VisitsRoute(Visits *visits, Request *request, json_t *body);
VisitsRoute visits_log_in;  /* {"login", "password"} gives {"token"} */
VisitsRoute visits_log_out; /* {} */
VisitsRoute visits_run;     /* {"sql", "editor": bool} gives a transcript */
VisitsRoute visits_cancel;  /* {"editor": bool} */
