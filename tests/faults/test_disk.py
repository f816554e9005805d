"""Backups, a full disk, and space that goes back to the file system."""

from __future__ import annotations

import json
import resource
import shutil
import threading
import unittest
from pathlib import Path

from harness.warehouse import Warehouse, wait_until

COUNT = 200_000
NOISE = f"SELECT value AS n, CONCAT(NEWID(), NEWID()) AS note FROM GENERATE_SERIES(1, {COUNT})"
TOTALS = "SELECT COUNT(*), SUM(CAST(n AS bigint)), MIN(LEN(note)) FROM kept"
WHOLE = [[str(COUNT), str(COUNT * (COUNT + 1) // 2), "72"]]


def files(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Disk(unittest.TestCase):
    def setUp(self) -> None:
        self.warehouse = self.enterContext(Warehouse())
        self.client = self.enterContext(self.warehouse.client())
        self.client.must(f"CREATE TABLE kept WITH (DISTRIBUTION = HASH(n)) AS {NOISE}")

    def stored_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.warehouse.dir.glob("data/*/data.mdb"))

    def test_dropped_tables_give_their_space_back_while_others_are_read(self) -> None:
        before, answers, done = self.stored_bytes(), [], threading.Event()

        def read() -> None:
            with self.warehouse.client() as reader:
                while not done.is_set():
                    answers.append(reader.run(TOTALS).rows)

        thread = threading.Thread(target=read)
        thread.start()
        try:
            for _ in range(2):
                self.client.must("SELECT a.* INTO dropped FROM kept a CROSS JOIN GENERATE_SERIES(1, 2)")
                self.assertGreater(self.stored_bytes(), 2 * before)
                self.client.must("DROP TABLE dropped")
                wait_until(lambda: self.stored_bytes() < 1.1 * before)
        finally:
            done.set()
            thread.join()
        self.assertEqual(answers, [WHOLE] * len(answers))
        self.warehouse.run("check")

    def test_a_full_disk_fails_the_write_and_clears_when_there_is_room(self) -> None:
        node = self.warehouse.pids()[1]
        limit = resource.prlimit(node, resource.RLIMIT_FSIZE)
        resource.prlimit(node, resource.RLIMIT_FSIZE, (self.stored_bytes() // 50, limit[1]))
        self.assertIn(self.client.run(f"INSERT INTO kept {NOISE}").errors[0][0], (823, 1105))
        self.assertEqual(self.client.must(TOTALS), WHOLE)
        resource.prlimit(node, resource.RLIMIT_FSIZE, limit)
        self.assertEqual(self.client.run(f"INSERT INTO kept {NOISE}").count, COUNT)
        self.warehouse.run("check")

    def test_a_backup_restores_whether_the_warehouse_ran_or_not(self) -> None:
        self.client.must("BEGIN TRANSACTION; DELETE FROM kept")
        self.warehouse.run("backup", str(self.warehouse.root / "running"))
        self.warehouse.run("down")
        self.warehouse.run("backup", str(self.warehouse.root / "stopped"))
        for name in ("running", "stopped"):
            restored = Warehouse(nodes=3)
            restored.run("restore", str(self.warehouse.root / name))
            with restored, restored.client() as client:
                self.assertEqual(client.must(TOTALS), WHOLE)
                self.assertIn("not empty", restored.command("restore", str(self.warehouse.root / name)).stderr)

    def test_a_damaged_or_unfinished_backup_restores_nothing(self) -> None:
        backup, restored = self.warehouse.root / "backup", Warehouse()
        self.addCleanup(shutil.rmtree, restored.root)
        self.warehouse.run("backup", str(backup))
        with (backup / "files/data/17/data.mdb").open("r+b") as file:
            file.seek(20_000)
            file.write(b"damage")
        self.assertIn("17/data.mdb does not match", restored.command("restore", str(backup)).stderr)
        (backup / "manifest.json").unlink()
        self.assertIn("no finished backup", restored.command("restore", str(backup)).stderr)
        self.assertEqual(files(restored.root), {})

    def test_a_folder_of_a_newer_format_is_refused_untouched(self) -> None:
        self.warehouse.run("down")
        path = self.warehouse.dir / "settings.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 99}))
        before = files(self.warehouse.dir)
        self.assertIn("format version 99", self.warehouse.command("up").stderr)
        self.assertEqual(files(self.warehouse.dir), before)
