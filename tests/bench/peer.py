"""DuckDB, on the same files and as many threads, in this process."""

from __future__ import annotations

import re
import time
from pathlib import Path
from typing import Any

REWRITES = [
    (r"\s*WITH \(DISTRIBUTION.*\)", ""),
    (r"COUNT_BIG", "COUNT"),
    (r"DATEADD\((\w+), (-?\d+), (CAST\(.*?\))\)", r"CAST(\3 + INTERVAL (\2) \1 AS date)"),
    (r"(?s)SELECT TOP \(?(\d+)\)? (.*);", r"SELECT \2 LIMIT \1"),
]


def translate(sql: str) -> str:
    """Enough of T-SQL for schema.sql and queries.sql."""
    for pattern, replacement in REWRITES:
        sql = re.sub(pattern, replacement, sql)
    return sql


class Peer:
    def __init__(self, folder: Path, threads: int) -> None:
        import duckdb  # Optional: the caller goes on without it.

        self.name = f"DuckDB {duckdb.__version__}"
        self.file = folder / "peer.duckdb"
        self.connection = duckdb.connect(str(self.file), config={"threads": threads})

    def load(self, schema: str, files: dict[str, Path]) -> float:
        started = time.perf_counter()
        self.connection.execute(translate(schema))
        for table, file in files.items():
            self.connection.execute(f"COPY {table} FROM '{file}' (HEADER)")
        self.connection.execute("CHECKPOINT")
        return time.perf_counter() - started

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return list(self.connection.execute(translate(sql)).fetchall())

    def seconds(self, sql: str) -> float:
        """Until the result is complete in DuckDB's own memory."""
        relation = translate(sql)
        started = time.perf_counter()
        self.connection.sql(relation).execute()
        return time.perf_counter() - started
