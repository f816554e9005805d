/* cell.h: the values of DB-Library's current row, as text that loses nothing. Columns count from 1. */
#pragma once
#include <sybdb.h>

#include "common/base/arena.h"
#include "deploy/cli/client.h"

CellKind cell_kind(DBPROCESS *process, int column);

/* A NULL has no `data`. The text lies in `arena`, or in the row. */
Text cell_text(Arena *arena, DBPROCESS *process, int column);
