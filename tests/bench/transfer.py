"""Copies a million rows out and in with freebcp, and compares the daemons' processor time with the client's."""

import os
import resource
import subprocess
from pathlib import Path

from harness.warehouse import PASSWORD, Warehouse

TABLES = """
CREATE TABLE source WITH (DISTRIBUTION = HASH(id)) AS
SELECT value AS id, CAST(CONCAT('name ', value % 100003) AS nvarchar(30)) AS name,
       CAST(CONCAT('note ', value % 50) AS varchar(20)) AS note, CAST(value % 9973 / 100.0 AS decimal(12, 2)) AS amount,
       DATEADD(day, value % 2000, CAST('2020-01-01' AS date)) AS day
FROM GENERATE_SERIES(1, 1000000);
CREATE TABLE copy WITH (DISTRIBUTION = HASH(id)) AS SELECT * FROM source WHERE 1 = 0"""
TRANSFERS: dict[str, tuple[str, str, list[str]]] = {
    "out": ("source", "out", []),
    "in, 100,000 rows a commit": ("copy", "in", ["-b", "100000"]),
    "in, 1,000 rows a commit": ("copy", "in", ["-b", "1000"]),
}


def server_seconds(pids: list[int]) -> float:
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split() for pid in pids]
    return sum(int(field[11]) + int(field[12]) for field in fields) / os.sysconf("SC_CLK_TCK")


def client_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    with Warehouse() as warehouse:
        warehouse.run("sql", "-Q", TABLES)
        pids, file = warehouse.pids(), str(warehouse.root / "rows.tsv")
        login = ["-S", f"127.0.0.1:{warehouse.port}", "-U", "sa", "-P", PASSWORD]
        for name, (table, direction, options) in TRANSFERS.items():
            server, client = server_seconds(pids), client_seconds()
            subprocess.run(["freebcp", table, direction, file, "-c", *login, *options], capture_output=True, check=True)
            server, client = server_seconds(pids) - server, client_seconds() - client
            print(f"{name:28}server {server:5.2f} s  client {client:5.2f} s  server/client {server / client:.2f}")


if __name__ == "__main__":
    main()
