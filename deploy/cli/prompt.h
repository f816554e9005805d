/* prompt.h: the interactive shell: line editing, history and completion. */
#pragma once
#include "deploy/cli/printer.h"

/* Runs what is typed on the open connection, until the input ends. False if the connection is lost. */
bool prompt_run(const PrintOptions *options);
