"""COPY INTO: locations, column lists, and the folders that it may read."""

from __future__ import annotations

import gzip
import json
import tempfile
import unittest
from pathlib import Path

from harness.warehouse import Warehouse


class Copy(unittest.TestCase):
    def test_locations_and_columns(self) -> None:
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        files = {
            "in/a/1.csv": "1,x\n",
            "in/a/deep/2.csv": "2,\n",
            "in/a/3.txt": "3,z\n",
            "in/a/_skipped.csv": "bad\n",
            "in/odd[1]*.csv": "n|s\r\n4|w\r\n",
            "in/bad.csv": "5,v\nsix,v\n",
            "in-other/7.csv": "7,u\n",
        }
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        (root / "in/link.csv").symlink_to(root / "in-other/7.csv")
        session = self.enterContext(self.enterContext(Warehouse(files=[root / "in"])).client())
        session.must("CREATE TABLE t (n int, s varchar(3) DEFAULT 'd'); CREATE TABLE i (n int IDENTITY(10, 1), s char)")

        def loaded(copy: str, table: str = "t") -> str:
            rows = session.must(f"TRUNCATE TABLE {table}; COPY INTO {table} {copy}; SELECT * FROM {table} ORDER BY n")
            return " ".join(f"{n}{s or '-'}" for n, s in rows)

        self.assertEqual(loaded(f"FROM '{root}/in/a/'"), "1x 2- 3z")
        self.assertEqual(loaded(f"(s DEFAULT 'e' 2, n 1) FROM '{root}/in/a/*.csv'"), "1x 2e")
        self.assertEqual(loaded("(n 1) FROM 'a/3.txt', 'a/1.csv'"), "1d 3d")
        self.assertEqual(loaded(r"FROM 'odd[1]\*.csv' WITH (FIRSTROW = 2, FIELDTERMINATOR = '0x7C')"), "4w")
        self.assertEqual(loaded("FROM 'a/3.txt'", "i"), "10z")
        self.assertEqual(loaded("FROM 'a/3.txt' WITH (IDENTITY_INSERT = 'ON')", "i"), "3z")
        session.must("TRUNCATE TABLE t")
        for location, number in {
            "in/bad.csv": 4864,
            "in/none.csv": 4860,
            "in/a/*.gz": 4860,
            "in/link.csv": 4861,
            "in/../in-other/7.csv": 4861,
            "in-other/none.csv": 4861,
            "*/7.csv": 4861,
        }.items():
            self.assertEqual(session.run(f"COPY INTO t FROM '{root}/{location}'").errors[0][0], number, location)
        self.assertEqual(session.must("SELECT COUNT(*) FROM t"), [["0"]])

    def test_bad_rows_are_counted_over_all_nodes_and_can_be_mended(self) -> None:
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (root / "in").mkdir()
        (root / "in/away").symlink_to(root)
        rows = "".join(f"{'x' * (n % 250 == 7)}{n},a\n" for n in range(1000))
        (root / "in/rows.csv.gz").write_bytes(gzip.compress(rows.encode()))
        (root / "in/rows.csv").write_text(rows)
        session = self.enterContext(self.enterContext(Warehouse(files=[root / "in"])).client())
        session.must("CREATE TABLE t (n int, s char) WITH (DISTRIBUTION = HASH(n))")
        for name in ("rows.csv", "rows.csv.gz"):
            self.assertEqual(session.run(f"COPY INTO t FROM '{name}' WITH (MAXERRORS = 3)").errors[0][0], 4865)
        for folder in ("away", "..", "new/../.."):
            reply = session.run(f"COPY INTO t FROM 'rows.csv' WITH (MAXERRORS = 4, ERRORFILE = '{folder}')")
            self.assertEqual(reply.errors[0][0], 4861, folder)
        self.assertEqual(session.must("SELECT COUNT(*) FROM t"), [["0"]])
        session.must("COPY INTO t FROM 'rows.csv' WITH (MAXERRORS = 4, ERRORFILE = 'bad/rows')")
        (rejected,) = (root / "in/bad/rows/_rejectedrows").iterdir()
        reasons = [json.loads(line) for path in rejected.glob("*.Error.Txt") for line in path.read_text().splitlines()]
        self.assertEqual(sorted(reason["line"] for reason in reasons), [8, 258, 508, 758])
        for path in rejected.glob("*.Row.Txt"):
            path.write_text(path.read_text().replace("x", ""))
        session.must(f"COPY INTO t FROM '{rejected}/*.Row.Txt'")
        self.assertEqual(session.must("SELECT COUNT(*), SUM(n) FROM t"), [["1000", "499500"]])
