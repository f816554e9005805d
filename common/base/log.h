/* log.h: a daemon's log: timestamped lines on standard error, which whoever starts it points at a file. */
#pragma once
#include "common/base/base.h"

void log_line(const char *format, ...) PRINTF_LIKE(1, 2);
