"""Runs sqllogictest files against a throwaway warehouse: each in a fresh database, on one connection."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from harness.client import Client, Lost
from harness.compare import compare
from harness.records import Record, place, read
from harness.tally import Tally
from harness.warehouse import Warehouse, alive

SHOWN_LINES = 12
KEEP_LAYOUT = "# layout: as written"


@dataclass(frozen=True)
class Setting:
    nodes: int
    layout: str | None = None  # for tables that name no distribution
    threads: int = 1
    seed: int = 1

    def __str__(self) -> str:
        return f"--nodes {self.nodes}" + (f" --layout {self.layout} --seed {self.seed}" if self.layout else "")


def describe(place_name: str, sql: str, expected: list[str], actual: list[str]) -> str:
    first = len(os.path.commonprefix([expected, actual])) // SHOWN_LINES * SHOWN_LINES
    lines = [place_name]
    for title, shown in (("sql", sql.split("\n")), ("expected", expected[first:]), ("actual", actual[first:])):
        lines += [f"  {title}:", *(f"    {line[:2000]}" for line in shown[:SHOWN_LINES])]
    return "\n".join(lines)


def run_records(client: Client, path: Path, setting: Setting, tally: Tally) -> None:
    layout = None if KEEP_LAYOUT in path.read_text() else setting.layout
    records: list[Record] = list(read(path))
    for record in records:
        is_plan = record.header[0] == "moves"
        if is_plan and setting.layout:
            continue  # the best plan depends on the layout and the node count
        sql = "EXPLAIN " + record.sql if is_plan else record.sql
        if layout:
            sql = place(sql, layout, f"{setting.seed}:{path.name}:{record.line}")
        place_name = f"{path}:{record.line} ({setting})"
        try:
            expected, actual = compare(record, client.run(sql))
        except Lost as error:
            raise Lost(f"{place_name}: {error}") from None
        if expected == actual:
            tally.passed += 1
        else:
            tally.failures.append(describe(place_name, sql, expected, actual))


def run_file(warehouse: Warehouse, path: Path, setting: Setting, tally: Tally) -> None:
    with warehouse.client("master") as master:
        master.must("CREATE DATABASE slt")
        with warehouse.client("slt") as client:
            run_records(client, path, setting, tally)
            client.must("WHILE @@TRANCOUNT > 0 ROLLBACK; USE master")
        master.must("DROP DATABASE slt")


def run_files(paths: list[Path], setting: Setting) -> Tally:
    """A crash, a hang or a sanitizer report fails the file, and the rest go on in a new warehouse."""
    tally = Tally()
    left = list(paths)
    while left:
        path = left[0]
        try:
            with Warehouse(nodes=setting.nodes, threads=setting.threads) as warehouse:
                pids = warehouse.pids()
                while left:
                    path = left[0]
                    run_file(warehouse, path, setting, tally)
                    if not all(map(alive, pids)):
                        raise Lost("a daemon died")
                    left.pop(0)
        except (Lost, RuntimeError, AssertionError, ValueError) as error:
            tally.failures.append(f"{path} ({setting}): {error}")
            del left[:1]
    return tally
