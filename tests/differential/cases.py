"""Makes the case that a seed stands for, with SQLite's answers, and plays it on a warehouse."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from random import Random

from differential.dialects import sqlite, tsql
from differential.tables import Table, random_layout, random_table
from differential.writes import Writes
from harness.client import Client, Reply

Rows = Counter[tuple[object, ...]]
MOST_ROWS = 5000
FIRST_LARGE_SEED, LARGE_GROWTH = 1_000_000, 30  # From this seed on, half of the tables have more rows.
MOST_SQLITE_STEPS = 1_000_000  # A statement that needs more is dropped. Unlike time, this is the same on every run.
SQLITE_LIMITS = ("interrupted", "parser stack overflow", "ON clause references tables to its right")
OVERFLOW = 8115  # SQLite's integers all have 64 bits.


@dataclass
class Step:
    sql: str
    rows: Rows
    written: str | None = None  # the table whose rows are compared, if this is a write


@dataclass
class Case:
    seed: int
    tables: list[Table]
    steps: list[Step]

    def set_up(self, variant: int) -> list[str]:
        chance = Random(f"{self.seed}:{variant}")
        creates = [table.definition + random_layout(chance, table) for table in self.tables]
        inserts = [insert for table in self.tables for insert in table.inserts]
        # Small inserts are stored in another way than the segments of a load, which a rebuild makes.
        rebuilds = [f"ALTER TABLE {table.name} REBUILD" for table in self.tables if chance.random() < 0.5]
        return [tsql(sql) for sql in creates + inserts + rebuilds]


def plain(value: object, is_number: bool) -> object:
    if value is None:
        return None
    return float(str(value)) if is_number else str(value).lower().rstrip()


def reference_rows(rows: Iterable[Sequence[object]]) -> Rows:
    return Counter(tuple(plain(value, not isinstance(value, str)) for value in row) for row in rows)


def actual_rows(reply: Reply) -> Rows:
    numeric = [column.kind not in ("string", "date") for column in reply.columns]
    return Counter(tuple(map(plain, row, numeric)) for row in reply.rows)


def random_step(chance: Random, tables: list[Table], reference: sqlite3.Connection, growth: int) -> Step | None:
    maker, nest = Writes(chance, tables), chance.choice([0, 1, 1, 1, 2])
    thousands = count()
    reference.set_progress_handler(lambda: next(thousands) * 1000 > MOST_SQLITE_STEPS * growth, 1000)
    if maker.sometimes(0.12):
        table = chance.choice(tables)
        sql = maker.write(table)
        reference.executescript(f"BEGIN; {sqlite(sql)}")
        reference.set_progress_handler(None, 0)
        reference.commit()
        return Step(tsql(sql), reference_rows(reference.execute(f"SELECT * FROM {table.name}")), table.name)
    sql = maker.with_common_table(nest) if nest and maker.sometimes(0.1) else maker.query(nest).sql
    rows = reference.execute(sqlite(sql)).fetchmany(MOST_ROWS)
    hint = " OPTION (FORCE ORDER)" if maker.sometimes(0.1) else ""
    return Step(tsql(sql) + hint, reference_rows(rows)) if len(rows) < MOST_ROWS else None


def make_case(seed: int, statements: int) -> Case:
    chance, growth = Random(seed), LARGE_GROWTH if seed >= FIRST_LARGE_SEED else 1
    case = Case(seed, [random_table(chance, f"t{n}", chance.choice([1, growth])) for n in range(4)], [])
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as reference:
        for table in case.tables:
            for sql in (table.definition, *table.inserts):
                reference.execute(sqlite(sql))
        while len(case.steps) < statements:
            try:
                if step := random_step(chance, case.tables, reference, growth):
                    case.steps.append(step)
            except sqlite3.OperationalError as error:
                if not str(error).startswith(SQLITE_LIMITS):
                    raise
                reference.set_progress_handler(None, 0)
                reference.rollback()
    return case


def difference(expected: Rows, actual: Rows) -> str:
    missing, extra = list((expected - actual).elements()), list((actual - expected).elements())
    return f"of {expected.total()} rows, {len(missing)} missing {missing[:4]}, {len(extra)} extra {extra[:4]}"


def judge(client: Client, step: Step) -> str | None:
    """What is wrong with the statement's outcome, if anything."""
    reply = client.run(step.sql)
    if reply.errors:
        number, text = reply.errors[0]
        return None if number == OVERFLOW and "type int" in text and not step.written else f"error {number}: {text}"
    actual = actual_rows(client.run(f"SELECT * FROM {step.written}") if step.written else reply)
    return None if actual == step.rows else difference(step.rows, actual)
