"""Operators give the same answers when their rows do not fit in memory, even if no hash can part them."""

from __future__ import annotations

import unittest
from typing import ClassVar

import pymssql

from harness.warehouse import Warehouse, rows

COUNT = 250_000
TOTAL = COUNT * (COUNT + 1) // 2


class Spilling(unittest.TestCase):
    session: ClassVar[pymssql.Connection]

    @classmethod
    def setUpClass(cls) -> None:
        cls.session = cls.enterClassContext(cls.enterClassContext(Warehouse(threads=2, memory="64M")).connect())
        body = "CAST(REPLICATE(CAST(1000000000 + value AS varchar(10)), 40) AS varchar(400))"
        source = f"SELECT value - value AS zero, CAST(value AS bigint) AS n, {body} AS body"
        series = f"GENERATE_SERIES(1, {COUNT})"
        rows(cls.session, f"CREATE TABLE lopsided WITH (DISTRIBUTION = HASH(zero)) AS {source} FROM {series}")

    def test_a_full_join_in_one_distribution(self) -> None:
        join = "lopsided a FULL JOIN lopsided b ON b.zero = a.zero AND b.body = a.body AND b.n > 10"
        self.assertEqual(rows(self.session, f"SELECT COUNT(*), SUM(b.n) FROM {join}"), [(COUNT + 10, TOTAL)])

    def test_a_join_in_which_every_row_has_one_key(self) -> None:
        few = "(SELECT * FROM lopsided WHERE n % 100000 = 0) a"
        join = f"{few} LEFT HASH JOIN lopsided b ON b.zero = a.zero AND b.body > a.body AND a.n < 150000"
        self.assertEqual(rows(self.session, f"SELECT COUNT(*), COUNT(b.n) FROM {join}"), [(150_001, 150_000)])

    def test_groups(self) -> None:
        groups = "SELECT MAX(n) AS high FROM lopsided GROUP BY zero, body"
        self.assertEqual(rows(self.session, f"SELECT COUNT(*), SUM(high) FROM ({groups}) g"), [(COUNT, TOTAL)])

    def test_a_window_that_reads_far_rows_of_one_partition(self) -> None:
        far = "SELECT n, LAG(body, 100000) OVER (PARTITION BY zero ORDER BY body) AS far FROM lopsided"
        right = "RIGHT(far, 10) = CAST(n + 1000000000 - 100000 AS varchar(10))"
        self.assertEqual(rows(self.session, f"SELECT COUNT(*) FROM ({far}) w WHERE {right}"), [(COUNT - 100_000,)])

    def test_a_far_page_of_a_sort(self) -> None:
        page = "SELECT n FROM lopsided ORDER BY body DESC OFFSET 240000 ROWS FETCH NEXT 2 ROWS ONLY"
        self.assertEqual(rows(self.session, page), [(10_000,), (9_999,)])

    def test_rounds_of_a_recursion(self) -> None:
        rounds = "SELECT 0 AS depth, body FROM lopsided UNION ALL SELECT depth + 1, body FROM r WHERE depth < 2"
        query = f"WITH r AS ({rounds}) SELECT SUM(depth), MAX(RIGHT(body, 6)) FROM r"
        self.assertEqual(rows(self.session, query), [(3 * COUNT, str(COUNT))])

    def test_one_string_that_does_not_fit_is_refused(self) -> None:
        with self.assertRaisesRegex(pymssql.Error, "701"):
            rows(self.session, "SELECT LEN(STRING_AGG(CAST(body AS varchar(max)), ',')) FROM lopsided")
