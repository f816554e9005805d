"""Real drivers and tools: pymssql, python-tds, tsql and freebcp."""

import os
import subprocess
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any
from uuid import UUID

import pymssql
import pytds

from harness.warehouse import PASSWORD, WarehouseTest, rows

VALUES: list[tuple[str, object]] = [
    ("bit", True),
    ("tinyint", 255),
    ("smallint", -32768),
    ("int", -2147483648),
    ("bigint", 2**63 - 1),
    ("decimal(18,4)", Decimal("-1234567890.1234")),
    ("decimal(38,0)", Decimal(10**27 + 7)),
    ("smallmoney", Decimal("-0.5")),
    ("money", Decimal("123456789012.1234")),
    ("real", 0.25),
    ("float", -1234.1),
    ("date", date(9999, 12, 31)),
    ("time(3)", time(23, 59, 58, 123000)),
    ("smalldatetime", datetime(2079, 6, 6, 23, 59)),
    ("datetime", datetime(1753, 1, 1, 1, 2, 3, 500000)),
    ("datetime2(7)", datetime(1, 1, 1, 0, 0, 0, 1)),
    ("datetimeoffset(3)", datetime(2024, 3, 1, 2, 0, 0, 250000, timezone(timedelta(hours=5, minutes=30)))),
    ("char(5)", "ab   "),
    ("varchar(4)", "😀😀😀😀"),
    ("nvarchar(9)", "Ωμέγα 😀"),
    ("varchar(max)", "é日x" * 7000),
    ("nvarchar(max)", ""),
    ("varbinary(max)", bytes(range(256)) * 100),
    ("uniqueidentifier", UUID("6f9619ff-8b86-d011-b42d-00c04fc964ff")),
]


class Drivers(WarehouseTest):
    def pytds(self, **options: Any) -> Any:
        options = {"autocommit": True, "port": self.warehouse.port, **options}
        return self.enterContext(pytds.connect("127.0.0.1", "dw", "sa", PASSWORD, **options))

    def tool(self, *command: str, stdin: str = "", **settings: str) -> subprocess.CompletedProcess[str]:
        """A FreeTDS program. `settings` are those of freetds.conf, with _ for a space."""
        settings |= {"host": "127.0.0.1", "port": str(self.warehouse.port), "client_charset": "UTF-8"}
        configuration = self.warehouse.root / "freetds.conf"
        configuration.write_text("[it]\n" + "".join(f"{k.replace('_', ' ')} = {v}\n" for k, v in settings.items()))
        return subprocess.run(
            [*command, "-S", "it", "-U", "sa", "-P", PASSWORD],
            env={**os.environ, "FREETDSCONF": str(configuration), "LC_ALL": "C.UTF-8"},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    def test_a_wrong_login_is_refused(self) -> None:
        for user, password in (("sa", "no"), ("x", PASSWORD)):
            with self.assertRaisesRegex(pymssql.OperationalError, "18456"):
                self.warehouse.connect(user=user, password=password)

    def test_every_version_and_kind_of_encryption(self) -> None:
        query = "SELECT CAST('2024-02-29' AS date), 'Zoë 日本', NULL, REPLICATE('x', 8000)\ngo\n"
        for version in ("7.2", "7.3", "7.4"):
            for encryption in ("off", "request", "require"):
                done = self.tool("tsql", "-o", "fhq", stdin=query, tds_version=version, encryption=encryption)
                self.assertRegex(done.stdout, "2024.*\tZoë 日本\tNULL\tx{8000}\n", (version, encryption, done.stderr))

    def test_every_type_travels_both_ways(self) -> None:
        cursor = self.pytds().cursor()
        cursor.execute(f"CREATE TABLE kinds ({', '.join(f'c{n} {kind}' for n, (kind, _) in enumerate(VALUES))})")
        values = [value for _, value in VALUES]
        bound = [pytds.Binary(value) if isinstance(value, bytes) else value for value in values]
        cursor.execute(f"INSERT kinds VALUES ({', '.join(['%s'] * len(values))}); INSERT kinds DEFAULT VALUES", bound)
        cursor.execute("SELECT * FROM kinds ORDER BY c0")
        self.assertEqual(cursor.fetchall(), [(None,) * len(values), tuple(values)])
        with self.warehouse.connect() as connection:
            self.assertEqual(rows(connection, "SELECT c18, c20 FROM kinds WHERE c0 = 1"), [(values[18], values[20])])

    def test_a_variant_keeps_its_type(self) -> None:
        cursor = self.pytds().cursor()
        cursor.execute("SELECT CAST(7 AS sql_variant), CAST('é' AS sql_variant), CAST(1.50 AS sql_variant)")
        self.assertEqual(cursor.fetchall(), [(7, "é", Decimal("1.50"))])

    def test_a_procedure_returns_its_outputs_and_status(self) -> None:
        cursor = self.pytds().cursor()
        cursor.execute("CREATE PROCEDURE twice @n int, @out bigint OUTPUT, @by int = 2 AS SET @out = @n * @by RETURN 5")
        self.assertEqual(cursor.callproc("dbo.twice", [21, pytds.output(param_type="int")]), [21, 42])
        self.assertEqual(cursor.get_proc_return_status(), 5)
        with self.assertRaisesRegex(pytds.Error, "missing"):
            cursor.callproc("missing", [])

    def test_prepared_statements(self) -> None:
        cursor = self.pytds().cursor()
        handle = cursor.callproc("sp_prepare", [pytds.output(param_type="int"), "@n int", "SELECT @n + 1"])[0]
        for n in (1, 2):
            cursor.execute("EXEC sp_execute %s, %s", (handle, n))
            self.assertEqual(cursor.fetchall(), [(n + 1,)])
        cursor.execute(f"EXEC sp_unprepare {handle}")
        with self.assertRaisesRegex(pytds.Error, "No statement is prepared"):
            cursor.callproc("sp_execute", [handle, 3])

    def test_the_drivers_own_commit_and_rollback(self) -> None:
        connection = self.pytds(autocommit=False)
        cursor = connection.cursor()
        cursor.execute("CREATE TABLE kept (n int); INSERT kept VALUES (1)")
        connection.commit()
        cursor.execute("INSERT kept VALUES (2), (3)")
        self.assertEqual(cursor.rowcount, 2)
        connection.rollback()
        cursor.execute("SELECT n FROM kept")
        self.assertEqual(cursor.fetchall(), [(1,)])

    def test_a_result_streams_and_can_be_abandoned(self) -> None:
        with self.warehouse.connect() as connection:
            cursor = connection.cursor()
            cursor.execute("SELECT a.value FROM GENERATE_SERIES(1, 1000000) a, GENERATE_SERIES(1, 1000000) b")
            self.assertEqual(len(cursor.fetchmany(5000)), 5000)
            self.assertEqual(rows(connection, "SELECT 1"), [(1,)])

    def test_bulk_copy_in_and_out(self) -> None:
        cursor = self.pytds().cursor()
        cursor.execute("CREATE TABLE sold (id int PRIMARY KEY, note varchar(9), amount decimal(9,2), day date)")
        lines = [f"{n}\t{f'né {n % 7} 日' if n % 10 else ''}\t{n}.25\t" for n in range(1, 30001)]
        file = self.warehouse.root / "sold.tsv"
        file.write_text("\n".join(lines) + "\n")
        self.assertIn("30000 rows copied", self.tool("freebcp", "sold", "in", str(file), "-c", "-b", "20000").stdout)
        self.assertIn("2627", self.tool("freebcp", "sold", "in", str(file), "-c").stderr)
        self.tool("freebcp", "sold", "out", str(file), "-c")
        self.assertEqual(sorted(file.read_text().splitlines()), sorted(lines))

    def test_bulk_copy_converts_and_fills_in_defaults(self) -> None:
        cursor = self.pytds().cursor()
        cursor.execute("CREATE TABLE filled (id int IDENTITY, n int DEFAULT 7, other int DEFAULT 8)")
        for keep_nulls in (False, True):
            cursor.copy_to(table_or_view="filled", columns=["n"], data=[["1"], [None]], keep_nulls=keep_nulls)
        cursor.execute("SELECT n, other FROM filled ORDER BY n")
        self.assertEqual(cursor.fetchall(), [(None, 8), (1, 8), (1, 8), (7, 8)])
