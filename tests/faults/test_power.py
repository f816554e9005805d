"""Cuts the power at a chosen flush, keeps only what had been flushed, and audits what starts from that.

$POWER_CUTS (default 8) sets how many flushes are tried, evenly spread over commits, compactions and a scale.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import signal
import struct
import subprocess
import tempfile
import threading
import unittest
from contextlib import suppress
from pathlib import Path

from harness.client import Lost
from harness.warehouse import Warehouse, alive, wait_until

PLENTY = 1_000_000
ROWS = 3000
WIDE = "CAST(NEWID() AS varchar(36))"
MORE = f"SELECT value, 1, {WIDE} FROM GENERATE_SERIES(1, {ROWS})"

# Each is one commit, with the row count and the sum of `amount` that `t` has after it. None stands for a scale.
STEPS: list[tuple[str | None, tuple[int, int]]] = [
    (f"INSERT INTO t {MORE}", (ROWS, ROWS)),
    ("INSERT INTO t VALUES (0, 7, '')", (ROWS + 1, ROWS + 7)),
    ("UPDATE t SET amount = 2 WHERE n > 0", (ROWS + 1, 2 * ROWS + 7)),
    ("ALTER TABLE t REBUILD", (ROWS + 1, 2 * ROWS + 7)),
    (None, (ROWS + 1, 2 * ROWS + 7)),
    ("DROP TABLE ballast", (ROWS + 1, 2 * ROWS + 7)),
    (f"BEGIN TRANSACTION; DELETE FROM t WHERE n = 0; INSERT INTO t {MORE}; COMMIT", (2 * ROWS, 3 * ROWS)),
]
SET_UP = """CREATE TABLE t (n int, amount int, note varchar(36)) WITH (DISTRIBUTION = HASH(n));
    CREATE TABLE ballast WITH (DISTRIBUTION = HASH(k)) AS
    SELECT value % 4 AS k, CONCAT(NEWID(), NEWID()) AS note FROM GENERATE_SERIES(1, 30000)"""


def lock_holders(folder: Path) -> list[int]:
    layout = "hhqqi"
    pids = []
    for path in (folder / "run").glob("*.lock"):
        with path.open() as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(layout + "4x", fcntl.F_WRLCK, 0, 0, 0, 0))
        kind, *_, pid = struct.unpack_from(layout, answer)
        if kind != fcntl.F_UNLCK:
            pids.append(pid)
    return pids


def rebuild(power: Path, inode: int, folder: Path) -> None:
    folder.mkdir()
    listing = power / f"folder-{inode}"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        kind, child, name = line.split(" ", 2)
        flushed = power / f"file-{child}"
        if kind == "d":
            rebuild(power, int(child), folder / name)
        else:
            (folder / name).write_bytes(flushed.read_bytes() if flushed.exists() else b"")


class Trial:
    """One run of STEPS, on a new warehouse."""

    def __init__(self, warehouse: Warehouse, power: Path) -> None:
        self.warehouse, self.power = warehouse, power
        self.acknowledged = 0
        self.command: subprocess.Popen[bytes] | None = None
        self.thread = threading.Thread(target=self.work)

    def work(self) -> None:
        with suppress(Lost, RuntimeError), self.warehouse.client() as client:
            for sql, _ in STEPS:
                if sql:
                    client.must(sql)
                else:
                    self.command = self.warehouse.start("scale", "--nodes", "3")
                    if self.command.wait():
                        return
                self.acknowledged += 1

    def run(self, flushes: int) -> None:
        os.truncate(self.power / "flushes-left", flushes)
        self.thread.start()
        wait_until(lambda: (self.power / "off").exists() or not self.thread.is_alive(), 120)
        with (self.power / "flushes-left").open() as lock:
            if not (self.power / "off").exists():
                fcntl.flock(lock, fcntl.LOCK_EX)
            if self.command:
                self.command.kill()
            while pids := lock_holders(self.warehouse.dir):
                for pid in pids:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                wait_until(lambda: not any(map(alive, pids)))
            self.thread.join()


class PowerLoss(unittest.TestCase):
    def setUp(self) -> None:
        self.library = Path(self.enterContext(tempfile.TemporaryDirectory())) / "power.so"
        source = Path(__file__).with_name("power.c")
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", self.library, source], check=True)

    def cut_after(self, flushes: int) -> int:
        """Returns how many flushes were made."""
        warehouse = Warehouse()
        power = warehouse.root / "power"
        power.mkdir()
        (power / "flushes-left").write_bytes(bytes(PLENTY))
        plain = warehouse.environment
        sanitizer = plain.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        warehouse.environment = plain | {
            "LD_PRELOAD": str(self.library),
            "POWER": str(power),
            "ASAN_OPTIONS": sanitizer,
        }
        with warehouse:
            with warehouse.client() as client:
                client.must(SET_UP)
            trial = Trial(warehouse, power)
            trial.run(flushes)
            self.assertTrue((power / "off").exists() or trial.acknowledged == len(STEPS))
            inode = warehouse.root.stat().st_ino
            rebuild(power, inode, warehouse.root / "left")
            shutil.rmtree(warehouse.dir)
            (warehouse.root / "left" / warehouse.dir.name).rename(warehouse.dir)
            warehouse.environment = plain
            warehouse.run("up")
            with warehouse.client() as client:
                found = client.must("SELECT COUNT(note), COALESCE(SUM(amount), 0) FROM t")[0]
            states = [(0, 0), *(state for _, state in STEPS)][trial.acknowledged : trial.acknowledged + 2]
            self.assertIn(found, [list(map(str, state)) for state in states])
            warehouse.run("check")
            return flushes - (power / "flushes-left").stat().st_size

    def test_every_acknowledged_commit_is_whole_after_any_cut(self) -> None:
        total, cuts = self.cut_after(PLENTY), int(os.environ.get("POWER_CUTS", "8"))
        for flushes in sorted({total * (2 * cut + 1) // (2 * cuts) for cut in range(cuts)}):
            with self.subTest(flushes=flushes, of=total):
                self.cut_after(flushes)
