"""The console's HTTP interface: who may call it, what it answers, and health and metrics."""

import fcntl
import json
import os
import signal
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from typing import Any

from harness.warehouse import PASSWORD, Warehouse, WarehouseTest, wait_until


def supervisor_of(warehouse: Warehouse) -> int:
    """The process that holds its lock."""
    with (warehouse.dir / "run/supervisor.lock").open() as lock:
        holder = fcntl.fcntl(lock, fcntl.F_GETLK, struct.pack("hhqqi", fcntl.F_WRLCK, 0, 0, 0, 0))
    pid = int(struct.unpack("hhqqi", holder)[-1])
    assert pid > 0
    return pid


class Caller:
    def __init__(self, warehouse: Warehouse) -> None:
        self.address = warehouse.status()["console"].removeprefix("http://")
        self.token = ""

    def call(self, path: str, body: object = None, **headers: str) -> tuple[int, Any]:
        defaults = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with closing(HTTPConnection(self.address, timeout=60)) as connection:
            chosen = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("GET" if body is None else "POST", path, sent, defaults | chosen)
            response = connection.getresponse()
            text = response.read().decode()
            return response.status, json.loads(text) if response.headers["Content-Type"] == "application/json" else text

    def log_in(self, login: str = "sa", password: str = PASSWORD) -> "Caller":
        self.token = self.call("/api/login", {"login": login, "password": password})[1]["token"]
        return self

    def run(self, sql: str, editor: bool = True) -> Any:
        return self.call("/api/sql", {"sql": sql, "editor": editor})[1]


class Http(WarehouseTest):
    def test_sql_needs_a_login(self) -> None:
        caller = Caller(self.warehouse)
        self.assertEqual(caller.call("/api/sql", {"sql": "SELECT 1"})[0], 401)
        self.assertEqual(caller.call("/api/login", {"login": "sa", "password": "wrong"})[0], 403)
        self.assertEqual(caller.call("/api/login", {"login": 5})[0], 403)
        self.assertEqual(caller.log_in().call("/api/sql", {"sql": "SELECT 1"})[0], 200)
        caller.call("/api/logout", {})
        self.assertEqual(caller.call("/api/sql", {"sql": "SELECT 1"})[0], 401)

    def test_a_login_has_only_its_own_permissions(self) -> None:
        Caller(self.warehouse).log_in().run(
            "CREATE LOGIN ann WITH PASSWORD = 'Ann-pass-123'; CREATE USER ann FOR LOGIN ann; CREATE TABLE pay (n int)"
        )
        caller = Caller(self.warehouse).log_in("ann", "Ann-pass-123")
        for editor in (False, True):
            self.assertEqual(caller.run("SELECT * FROM pay", editor)["events"][0]["number"], 229)

    def test_other_sites_are_refused(self) -> None:
        caller, query = Caller(self.warehouse).log_in(), {"sql": "SELECT 1"}
        self.assertEqual(caller.call("/api/sql", query, Origin=f"http://{caller.address}")[0], 200)
        self.assertEqual(caller.call("/api/sql", query, Origin="http://other.example")[0], 403)
        self.assertEqual(caller.call("/api/sql", query, Content_Type="text/plain")[0], 400)
        self.assertEqual(caller.call("/metrics", Host="localhost.other.example")[0], 403)

    def test_bad_requests(self) -> None:
        caller = Caller(self.warehouse).log_in()
        for body in (b"", b"[", b"[1]", b'{"sql": "\xff"}', b"[" * 100_000):
            self.assertEqual(caller.call("/api/sql", body)[0], 400)
        self.assertEqual(caller.call("/../settings.json")[0], 404)
        self.assertEqual(caller.call("/api/other", {})[0], 404)

    def test_a_reply_holds_results_counts_and_errors_in_order(self) -> None:
        sql = "SELECT 1.50 AS n, NULL AS z; SELECT value INTO #t FROM GENERATE_SERIES(1, 5000)\nSELECT 1 / 0"
        caller = Caller(self.warehouse).log_in()
        result, written, error = caller.run(sql)["events"]
        self.assertEqual(result["columns"][0], {"name": "n", "type": "decimal(3,2)", "numeric": True})
        self.assertEqual((result["rows"], written), ([["1.50", None]], {"affected": 5000}))
        self.assertEqual((error["number"], error["line"]), (8134, 2))
        (kept,) = caller.run("SELECT * FROM #t")["events"]
        self.assertEqual((len(kept["rows"]), kept["count"]), (1000, 5000))
        self.assertEqual(caller.run("SELECT * FROM #t", editor=False)["events"][0]["number"], 208)

    def test_cancel_and_logout_end_a_batch_and_free_its_locks(self) -> None:
        other = Caller(self.warehouse).log_in()
        other.run("CREATE TABLE held (n int); INSERT held VALUES (1)")
        for call in ("/api/cancel", "/api/logout"):
            caller = Caller(self.warehouse).log_in()
            with ThreadPoolExecutor() as pool:
                running = pool.submit(caller.run, "BEGIN TRAN; UPDATE held SET n = 2; WAITFOR DELAY '01:00:00'")
                wait_until(lambda: "1222" in str(other.run("SET LOCK_TIMEOUT 0; UPDATE held SET n = n")))
                self.assertEqual(caller.call("/api/sql", {"sql": "", "editor": True})[0], 409)
                caller.call(call, {"editor": True})
                self.assertTrue(running.result()["cancelled"])
            caller.call("/api/logout", {})
            self.assertEqual(other.run("SET LOCK_TIMEOUT -1; DELETE held WHERE n = 2")["events"], [{"affected": 0}])

    def test_health_and_metrics_follow_the_nodes_and_the_port_is_kept(self) -> None:
        with Warehouse() as warehouse, ThreadPoolExecutor() as pool:
            caller = Caller(warehouse)
            self.assertEqual(caller.call("/health")[1]["state"], "online")
            self.assertIn('sixty_node_up{node="2"} 1\n', caller.call("/metrics")[1])
            caller.log_in().run("CREATE TABLE t (n int); INSERT t VALUES (1 / 0)")
            self.assertIn('sixty_requests_total{status="failed"} 1\n', caller.call("/metrics")[1])
            supervisor = supervisor_of(warehouse)
            os.kill(supervisor, signal.SIGSTOP)
            try:
                os.kill(warehouse.pids()[2], signal.SIGKILL)
                wait_until(lambda: caller.call("/health")[0] == 503)
                self.assertIn('sixty_node_up{node="2"} 0\n', caller.call("/metrics")[1])
            finally:
                os.kill(supervisor, signal.SIGCONT)
            wait_until(lambda: caller.call("/health")[0] == 200)
            warehouse.run("pause")
            self.assertEqual(caller.call("/health")[1]["state"], "paused")
            pool.submit(caller.log_in().run, "WAITFOR DELAY '01:00:00'")  # Stopping must not wait for it.
            warehouse.run("down")
            self.assertIsNone(warehouse.status()["console"])
            warehouse.run("up")
            self.assertEqual(Caller(warehouse).address, caller.address)
