"""Loading Parquet files that DuckDB wrote."""

from __future__ import annotations

import unittest

from harness.warehouse import ROOT, Warehouse

SAMPLES = ROOT / "tests/fuzz/fuzz_parquet.seeds"
FLAT = "(a 1, b 2, c 3, d 4, e 5, f 6, g 7, h 8, k 9)"


class Parquet(unittest.TestCase):
    def test_columns_convert_and_faults_are_named(self) -> None:
        session = self.enterContext(self.enterContext(Warehouse(files=[SAMPLES])).client())
        session.must(
            "CREATE TABLE t (a smallint, b bigint, c nchar(2), d varchar(9), e float,"
            " f bit, g money, h datetime, k date)"
        )
        session.must(f"COPY INTO t {FLAT} FROM '*.parquet' WITH (FILE_TYPE = 'PARQUET')")
        self.assertEqual(session.must("SELECT COUNT(*), COUNT(c), COUNT(DISTINCT d) FROM t"), [["80", "52", "40"]])
        self.assertEqual(
            session.must(
                "SELECT DISTINCT CONCAT_WS(' ', b, c, d, e, f, g, CONVERT(char(13), h, 120), k) FROM t WHERE a = 38"
            ),
            [["38000000266 v2 prefix38 12.6667 1 57.00 2020-01-02 14 2020-02-08"]],
        )
        for statement, expected in {
            "t FROM 'v1.parquet' WITH (FILE_TYPE = 'PARQUET')": "has 10 columns where 9 are expected",
            "t (a 2) FROM 'v1.parquet' WITH (FILE_TYPE = 'PARQUET')": "row 2, column b: '1000000007' does not convert",
            "t (c 4) FROM 'v2.parquet' WITH (FILE_TYPE = 'PARQUET')": "'prefix0' is too long",
            "t FROM 'v1.parquet'": "it is Parquet",
            "u FROM 'v1.parquet' WITH (FILE_TYPE = 'PARQUET', AUTO_CREATE_TABLE = 'ON')": "is a list",
            "u FROM 'v1.parquet' WITH (AUTO_CREATE_TABLE = 'ON')": "AUTO_CREATE_TABLE",
        }.items():
            self.assertIn(expected, session.run(f"COPY INTO {statement}").errors[0][1])
        self.assertEqual(session.must("SELECT COUNT(*), OBJECT_ID('u') FROM t"), [["80", None]])
