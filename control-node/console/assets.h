/* assets.h: the files of assets/, which are built into the program. */
#pragma once
#include "common/base/base.h"

/* False if no file has that path. "/" is the page itself. */
bool asset_find(const char *path, Text *content, const char **content_type);
