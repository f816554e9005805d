"""What `sixty up`, `down`, `status` and `check` do when something is in their way."""

from __future__ import annotations

import shutil
import socket
import unittest

from harness.warehouse import Warehouse, alive, free_port, rows


class Commands(unittest.TestCase):
    def unstarted(self) -> Warehouse:
        warehouse = Warehouse()
        self.addCleanup(shutil.rmtree, warehouse.root)
        self.addCleanup(warehouse.command, "down")
        return warehouse

    def assert_refused(self, warehouse: Warehouse, status: int, words: str, *command: str) -> None:
        done = warehouse.command(*command)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(words, done.stderr)

    def test_a_bad_flag_is_named_and_creates_nothing(self) -> None:
        warehouse = self.unstarted()
        flags = "--nodes=0 --nodes=61 --port=x --threads=-1 --memory=1K --memory=4Q --files=/no/such --cert=/ --what"
        for flag in flags.split():
            self.assert_refused(warehouse, 2, flag.partition("=")[0], "up", flag)
        self.assertFalse(warehouse.dir.exists())
        self.assert_refused(warehouse, 1, "no warehouse", "status")

    def test_a_folder_with_other_files_is_left_alone(self) -> None:
        warehouse = self.unstarted()
        warehouse.dir.mkdir()
        (warehouse.dir / "notes.txt").touch()
        self.assert_refused(warehouse, 1, "in use", "up", *warehouse.flags)
        self.assertEqual([path.name for path in warehouse.dir.iterdir()], ["notes.txt"])

    def test_a_taken_port_is_named_and_leaves_nothing_running(self) -> None:
        warehouse = self.unstarted()
        with socket.create_server(("127.0.0.1", warehouse.port)):
            self.assert_refused(warehouse, 1, str(warehouse.port), "up", *warehouse.flags)
        self.assertEqual(warehouse.status()["state"], "stopped")
        warehouse.run("up")
        self.assertEqual(warehouse.status()["state"], "online")

    def test_up_keeps_running_daemons_and_down_ends_them(self) -> None:
        with Warehouse(nodes=7) as warehouse:
            pids = warehouse.pids()
            warehouse.run("up", *warehouse.flags)
            self.assert_refused(warehouse, 1, "sixty down", "up", "--port", str(free_port()))
            self.assertEqual(warehouse.pids(), pids)
            self.assertEqual(sum(node["distributions"] for node in warehouse.status()["nodes"]), 60)
            warehouse.run("down")
            self.assertFalse(any(map(alive, pids)))

    def test_files_are_private_and_damage_is_found(self) -> None:
        marker = b"a text that is easy to find"
        with Warehouse() as warehouse:
            with warehouse.connect() as session:
                source = f"SELECT value AS n, '{marker.decode()}' AS note FROM GENERATE_SERIES(1, 100000)"
                rows(session, f"CREATE TABLE notes WITH (DISTRIBUTION = HASH(n)) AS {source}")
            warehouse.run("check")
            warehouse.run("down")
            paths = [warehouse.dir, *warehouse.dir.rglob("*")]
            self.assertEqual([path for path in paths if path.stat().st_mode & 0o077], [])
            stored = (path for path in (warehouse.dir / "data").rglob("*") if path.is_file())
            victim = next(path for path in stored if marker in path.read_bytes())
            victim.write_bytes(victim.read_bytes().replace(marker, marker.upper()))
            warehouse.run("up")
            done = warehouse.command("check")
            self.assertEqual(done.returncode, 1)
            self.assertIn("notes", done.stdout)
