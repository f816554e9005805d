"""Loading from, and writing to, S3 and Azure Blob."""

from __future__ import annotations

import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import ClassVar

from harness.warehouse import WarehouseTest
from stores import servers


class Flaky(BaseHTTPRequestHandler):
    """A store with one object, which is busy at the first read and breaks off the second."""

    BODY = b"1,a\n2,b\n"
    count: ClassVar[int] = 0
    is_store: ClassVar[bool] = True

    def answer(self, status: int, body: bytes, sent: int) -> None:
        self.send_response(status)
        if Flaky.is_store:
            self.send_header("x-amz-request-id", "1")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:sent])

    def do_HEAD(self) -> None:
        self.answer(200, self.BODY, 0)

    def do_GET(self) -> None:
        first, last = map(int, self.headers.get("Range", "bytes=0-7").removeprefix("bytes=").split("-"))
        part = self.BODY[first : last + 1]
        Flaky.count += 1
        turn = Flaky.count if Flaky.count < 3 else 0
        self.answer(503 if turn == 1 else 206, part, len(part) - (turn == 2))

    def log_message(self, *_: object) -> None:
        pass


class Stores(WarehouseTest):
    def setUp(self) -> None:
        self.session = self.enterContext(self.warehouse.client())
        self.session.must("DROP TABLE IF EXISTS t; CREATE TABLE t (n int, s varchar(max))")

    def loaded(self, location: str, options: str) -> str:
        copy = f"TRUNCATE TABLE t; COPY INTO t FROM '{location}' WITH ({options})"
        return " ".join(map(str, self.session.must(f"{copy}; SELECT COUNT(*), SUM(CAST(n AS bigint)) FROM t")[0]))

    def refusal(self, location: str, options: str) -> str:
        return str(self.session.run(f"COPY INTO t FROM '{location}' WITH ({options})").errors)

    def check_reading(self, store: servers.Store) -> None:
        files = {
            "a/1.csv": b"1,x\n",
            "a/deep/é +&=.csv": b"2,y\n",
            "a/4.csv.gz": gzip.compress(b"4,z\n"),
            "a/_hidden/8.csv": b"8,h\n",
            "ab.csv": b"16,n\n",
            "large.csv": b"".join(b"%d,row\n" % n for n in range(300_000)),
        }
        for name, body in (files | {f"many/{n}": b"%d,m\n" % n for n in range(1010)}).items():
            self.assertTrue(store.put(name, body))
        for credential in store.credentials:
            options = f"CREDENTIAL = {credential}"
            self.assertEqual(self.loaded(f"{store.url}/a", options), "3 7")
            self.assertEqual(self.loaded(f"{store.url}/a*.csv", options), "3 19")
            self.assertEqual(self.loaded(f"{store.url}/a/_hidden/8.csv", options), "1 8")
            self.assertEqual(self.loaded(f"{store.url}/large.csv", options), f"300000 {sum(range(300_000))}")
            self.assertEqual(self.loaded(f"{store.url}/many/*9", options), f"101 {sum(range(9, 1010, 10))}")
            self.assertIn("4860", self.refusal(f"{store.url}/none.csv", options))
        self.assertIn("no credential", self.refusal(f"{store.url}/a/1.csv", "FIRSTROW = 1"))
        refusal = self.refusal(f"{store.url}/a/1.csv", f"CREDENTIAL = {store.wrong_credential}")
        self.assertIn("4861", refusal)
        self.assertNotIn("hunter2", refusal)
        self.assertIn("Managed", self.refusal(f"{store.url}/a/1.csv", "CREDENTIAL = (IDENTITY = 'Managed Identity')"))

    def check_writing(self, store: servers.Store) -> None:
        """The rejected rows are more than one part of an upload, and their reasons less."""
        self.assertTrue(
            store.put("bad.csv.gz", gzip.compress(b"".join(b"%d,%s,3\n" % (n, b"x" * 10_000) for n in range(900))))
        )
        self.session.must("DROP TABLE IF EXISTS wide; CREATE TABLE wide (n int, s varchar(max), third int)")
        for number, credential in enumerate(store.credentials):
            options = f"CREDENTIAL = {credential}"
            self.assertEqual(
                self.loaded(f"{store.url}/bad.csv.gz", f"{options}, MAXERRORS = 900, ERRORFILE = '/out{number}'"),
                "0 None",
            )
            copy = f"COPY INTO wide FROM '{store.url}/out{number}/_rejectedrows/*.Row.Txt' WITH ({options})"
            totals = self.session.must(f"TRUNCATE TABLE wide; {copy}; SELECT SUM(n), SUM(LEN(s)) FROM wide")
            self.assertEqual(totals, [[str(sum(range(900))), "9000000"]])

    def check_export(self, store: servers.Store, name: str) -> None:
        secret = store.credentials[0][1:-1]
        self.session.run("CREATE MASTER KEY")
        self.session.must(
            f"""CREATE DATABASE SCOPED CREDENTIAL {name} WITH {secret};
            CREATE EXTERNAL DATA SOURCE {name} WITH (LOCATION = '{store.url}', CREDENTIAL = {name});
            CREATE EXTERNAL FILE FORMAT {name} WITH (FORMAT_TYPE = PARQUET);
            CREATE EXTERNAL TABLE {name} WITH (LOCATION = 'export', DATA_SOURCE = {name}, FILE_FORMAT = {name}) AS
            SELECT value AS n, CONCAT('row ', value) AS s FROM GENERATE_SERIES(1, 50000)"""
        )
        self.assertEqual(self.session.must(f"SELECT s FROM {name} WHERE n = 777"), [["row 777"]])
        options = f"FILE_TYPE = 'PARQUET', CREDENTIAL = {store.credentials[-1]}"
        self.assertEqual(self.loaded(f"{store.url}/export/", options), f"50000 {sum(range(50001))}")

    def check_external_tables(self, store: servers.Store) -> None:
        self.session.must(
            f"CREATE DATABASE SCOPED CREDENTIAL c WITH {store.credentials[0][1:-1]};"
            f"CREATE EXTERNAL DATA SOURCE lake WITH (LOCATION = '{store.url}', CREDENTIAL = c);"
            "CREATE EXTERNAL FILE FORMAT f WITH (FORMAT_TYPE = PARQUET);"
            "CREATE EXTERNAL TABLE e WITH (LOCATION = '/e/', DATA_SOURCE = lake, FILE_FORMAT = f)"
            " AS SELECT value FROM GENERATE_SERIES(1, 20000)"
        )
        self.assertEqual(self.session.must("SELECT SUM(value) FROM e WHERE value < 5"), [["10"]])
        rowset = "OPENROWSET(BULK 'a/*.csv', DATA_SOURCE = 'lake', FORMAT = 'CSV') r"
        self.assertEqual(self.session.must(f"SELECT r.filepath(1), C2 FROM {rowset}"), [["1", "x"]])
        self.session.must(
            "DROP EXTERNAL TABLE e; DROP EXTERNAL FILE FORMAT f; DROP EXTERNAL DATA SOURCE lake;"
            "DROP DATABASE SCOPED CREDENTIAL c"
        )

    def test_s3(self) -> None:
        store = self.enterContext(servers.s3())
        self.check_reading(store)
        self.check_writing(store)
        self.check_external_tables(store)
        self.check_export(store, "amazon")

    def test_azure(self) -> None:
        store = self.enterContext(servers.azure())
        self.check_reading(store)
        self.check_writing(store)
        self.check_external_tables(store)
        self.check_export(store, "azure")

    def test_faults_that_pass_are_tried_again_and_other_servers_refused(self) -> None:
        server = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Flaky))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.shutdown)
        url = f"s3://127.0.0.1:{server.server_port}/lake/file"
        self.assertEqual(self.loaded(url, "FIRSTROW = 1"), "2 3")
        Flaky.is_store = False
        self.assertIn("not an object store", self.refusal(url, "FIRSTROW = 1"))
