/* launch.h: brings a warehouse's daemons in line with its stored settings. */
#pragma once
#include "common/base/settings.h"

/* Starts the supervisor unless it runs, and waits until clients are served and every node has joined. */
MUST_CHECK bool launch(const Settings *settings, Error *error);
