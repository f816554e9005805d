/* dynamic.h: sp_executesql, and the procedures through which drivers prepare statements.
 * Their leading arguments count by position, whatever their names. The rest go to the statement. */
#pragma once
#include "control-node/session/calls.h"

bool execute_sql(Invocation *invocation, Error *error);             /* text, parameters */
bool prepare_sql(Invocation *invocation, Error *error);             /* handle OUTPUT, parameters, text, options */
bool prepare_and_execute_sql(Invocation *invocation, Error *error); /* handle OUTPUT, parameters, text */
bool execute_prepared(Invocation *invocation, Error *error);        /* handle */
bool unprepare_sql(Invocation *invocation, Error *error);           /* handle */
