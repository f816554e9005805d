"""Temp tables spill when memory is short, and go with their query however it ends."""

from __future__ import annotations

import resource
import signal
import unittest
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import pymssql

from harness.warehouse import Warehouse, rows, wait_until

COUNT = 300_000
MOVED = "FROM wide a JOIN wide b ON b.body = a.body"
ENDLESS = "SELECT COUNT_BIG(*) FROM wide a JOIN wide b ON b.body = a.body CROSS JOIN wide c WHERE a.n + c.n < b.n"


class TempTables(unittest.TestCase):
    warehouse: ClassVar[Warehouse]
    session: ClassVar[pymssql.Connection]
    nodes: ClassVar[list[int]]

    @classmethod
    def setUpClass(cls) -> None:
        cls.warehouse = cls.enterClassContext(Warehouse(memory="64M"))
        cls.session = cls.enterClassContext(cls.warehouse.connect())
        body = "CAST(REPLICATE(CAST(1000000000 + value AS varchar(10)), 20) AS varchar(200))"
        source = f"SELECT value AS n, {body} AS body FROM GENERATE_SERIES(1, {COUNT})"
        rows(cls.session, f"CREATE TABLE wide WITH (DISTRIBUTION = HASH(n)) AS {source}")
        cls.nodes = cls.warehouse.pids()[1:]

    def spill_files(self) -> int:
        count = 0
        for pid in self.nodes:
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(OSError):
                    count += descriptor.readlink().name.startswith("temp-")
        return count

    def assert_clean_and_working(self) -> None:
        wait_until(lambda: not self.spill_files())
        self.assertEqual(rows(self.session, f"SELECT COUNT(*) {MOVED}"), [(COUNT,)])
        self.assertEqual(self.warehouse.pids()[1:], self.nodes)

    def test_they_go_when_the_query_ends(self) -> None:
        self.assertEqual(rows(self.session, f"SELECT COUNT(*), MAX(a.n - b.n) {MOVED}"), [(COUNT, 0)])
        self.assert_clean_and_working()

    def test_they_go_when_the_query_fails(self) -> None:
        with self.assertRaisesRegex(pymssql.Error, "8134"):
            rows(self.session, f"SELECT MAX(1 / (a.n + b.n - 2000)) {MOVED}")
        self.assert_clean_and_working()

    def test_they_go_when_the_client_cancels_or_dies(self) -> None:
        for ending in (signal.SIGINT, signal.SIGKILL):
            with self.warehouse.start("sql", "-Q", ENDLESS) as client:
                try:
                    wait_until(self.spill_files)
                    self.assertEqual(rows(self.session, "SELECT n FROM wide WHERE n = 5"), [(5,)])
                finally:
                    client.send_signal(ending)
            self.assert_clean_and_working()

    def test_a_full_scratch_disk_fails_that_query_alone(self) -> None:
        limits = {pid: resource.prlimit(pid, resource.RLIMIT_FSIZE) for pid in self.nodes}
        try:
            for pid, (_, hard) in limits.items():
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (1 << 20, hard))
            with self.assertRaisesRegex(pymssql.Error, "1105"):
                rows(self.session, f"SELECT COUNT(*) {MOVED}")
            self.assertEqual(rows(self.session, "SELECT MAX(n) FROM wide"), [(COUNT,)])
        finally:
            for pid, limit in limits.items():
                resource.prlimit(pid, resource.RLIMIT_FSIZE, limit)
        self.assert_clean_and_working()
