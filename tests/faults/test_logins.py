"""Logins at the door: passwords, databases, what others may see, and the ways back in."""

from __future__ import annotations

import socket
import subprocess
from contextlib import closing

from harness.client import Client, Lost
from harness.warehouse import Warehouse, WarehouseTest
from harness.wire import PRELOGIN, Wire

ENCRYPTION_REQUIRED = 3


def admits(warehouse: Warehouse, user: str, password: str, database: str = "master") -> bool:
    try:
        Client(warehouse.port, password, database, 60, user).close()
    except Lost:
        return False
    return True


class Logins(WarehouseTest):
    def setUp(self) -> None:
        self.sa = self.enterContext(self.warehouse.client())

    def log_in(self, name: str, database: str = "master") -> Client:
        """Makes the login, with a user in that database."""
        self.sa.must(f"CREATE LOGIN {name} WITH PASSWORD = '{name} hush'; EXEC ('USE {database}; CREATE USER {name}')")
        return self.enterContext(Client(self.warehouse.port, f"{name} hush", database, 60, name))

    def assert_refused(self, session: Client, sql: str, number: int) -> None:
        self.assertEqual([error[0] for error in session.run(sql).errors], [number], sql)

    def test_a_login_needs_its_password_and_a_user(self) -> None:
        ann = self.log_in("ann")
        self.assertFalse(admits(self.warehouse, "ann", "wrong"))
        self.assertFalse(admits(self.warehouse, "nobody", "ann hush"))
        self.assertFalse(admits(self.warehouse, "ann", "ann hush", "dw"))
        self.assert_refused(ann, "USE dw", 916)
        self.sa.must("CREATE USER ann; CREATE TABLE open_to_ann (a int); GRANT SELECT ON open_to_ann TO ann")
        self.assertEqual(ann.must("USE dw; SELECT SYSTEM_USER, COUNT(*) FROM open_to_ann"), [["ann", "0"]])

        self.assert_refused(ann, "ALTER LOGIN ann WITH PASSWORD = 'new'", 15247)
        self.assert_refused(ann, "ALTER LOGIN ann WITH PASSWORD = 'new' OLD_PASSWORD = 'wrong'", 15151)
        ann.must("ALTER LOGIN ann WITH PASSWORD = 'new' OLD_PASSWORD = 'ann hush'")
        self.assertFalse(admits(self.warehouse, "ann", "ann hush"))
        self.assertTrue(admits(self.warehouse, "ANN", "new"))
        self.sa.must("ALTER LOGIN ann DISABLE")
        self.assertFalse(admits(self.warehouse, "ann", "new"))
        self.sa.must("DROP LOGIN ann; CREATE LOGIN ann WITH PASSWORD = 'another'")
        self.assert_refused(ann, "SELECT COUNT(*) FROM open_to_ann", 916)

    def test_the_roles_of_master(self) -> None:
        bob = self.log_in("bob")
        self.assert_refused(bob, "CREATE DATABASE bobs", 262)
        self.assert_refused(bob, "CREATE LOGIN friend WITH PASSWORD = 'x'", 15247)
        self.sa.must("EXEC ('USE master; ALTER ROLE dbmanager ADD MEMBER bob; ALTER ROLE loginmanager ADD MEMBER bob')")
        bob.must("CREATE DATABASE bobs; CREATE LOGIN friend WITH PASSWORD = 'x'")
        self.assertEqual(bob.must("USE bobs; CREATE TABLE t (a int); SELECT USER_NAME()"), [["dbo"]])
        for sql in ("ALTER LOGIN sa WITH PASSWORD = 'x'", "ALTER SERVER ROLE sysadmin ADD MEMBER bob"):
            self.assert_refused(bob, sql, 15247)
        self.assert_refused(bob, "DROP DATABASE dw", 916)
        self.assert_refused(bob, "KILL 'SID1'", 6102)
        self.sa.must("ALTER SERVER ROLE sysadmin ADD MEMBER bob")
        self.assertEqual(bob.must("USE dw; DROP DATABASE bobs; SELECT IS_SRVROLEMEMBER('sysadmin')"), [["1"]])

    def test_requests_of_others_need_a_permission_and_never_show_passwords(self) -> None:
        cy = self.log_in("cy", "dw")
        self.sa.must("CREATE TABLE watched (a int); SELECT * FROM watched OPTION (LABEL = 'watched')")
        self.sa.must("DECLARE @p varchar(9) = 'hush'; EXEC ('ALTER LOGIN cy WITH PASSWORD = ''' + @p + '''')")
        self.assertNotIn("hush", str(self.sa.run("CREATE LOGIN oops WITH PASSWORD 'hush'").errors))
        watching = "SELECT COUNT(*) FROM sys.dm_pdw_exec_requests WHERE [label] = 'watched'"
        self.sa.must("CREATE PROCEDURE watch AS SELECT * FROM watched OPTION (LABEL = 'watched')")
        self.sa.must("GRANT EXECUTE ON watch TO cy")
        cy.must("EXEC watch")
        self.assertEqual(cy.must(watching), [["0"]])
        self.sa.must("GRANT VIEW DATABASE STATE TO cy")
        self.assertEqual(cy.must(watching), [["2"]])
        self.assertNotIn("hush", str(self.sa.must("SELECT command FROM sys.dm_pdw_exec_requests")))
        for path in self.warehouse.dir.rglob("*.log"):
            self.assertNotIn(b"hush", path.read_bytes())

    def test_files_need_a_permission(self) -> None:
        dee = self.log_in("dee", "dw")
        self.sa.must("CREATE TABLE loaded (a int); GRANT INSERT ON loaded TO dee")
        self.assert_refused(dee, "COPY INTO loaded FROM '/nowhere.csv'", 4834)
        self.assert_refused(dee, "EXEC sp_upload 'x', 0, 0x00", 4834)
        self.sa.must("GRANT ADMINISTER DATABASE BULK OPERATIONS TO dee")
        self.assertNotIn(dee.run("COPY INTO loaded FROM '/nowhere.csv'").errors[0][0], (229, 4834))


class Door(WarehouseTest):
    def test_the_folders_owner_resets_a_lost_password(self) -> None:
        with self.warehouse.client() as sa:
            sa.must("CREATE LOGIN kept WITH PASSWORD = 'kept'; ALTER LOGIN sa WITH PASSWORD = 'forgotten'")
        self.assertEqual(self.warehouse.command("sql", "-Q", "SELECT 1").returncode, 1)
        self.assertEqual(self.warehouse.command("up", "--reset-password").returncode, 1)
        self.warehouse.run("down")
        self.warehouse.run("up", "--reset-password")
        self.warehouse.run("sql", "-Q", "SELECT 1")
        self.assertFalse(admits(self.warehouse, "sa", "forgotten"))
        self.assertTrue(admits(self.warehouse, "kept", "kept"))

    def test_a_client_from_another_address_must_encrypt(self) -> None:
        own = subprocess.run(["hostname", "-I"], capture_output=True, text=True, check=True).stdout.split()
        if not own:
            self.skipTest("this machine has only loopback addresses")
        with Warehouse() as warehouse:
            warehouse.run("down")
            warehouse.run("up", "--listen", own[0])
            with closing(Wire(warehouse.port, host=own[0])) as wire:
                offer = wire.ask(PRELOGIN, b"\x01\x00\x06\x00\x01\xff\x02")
                where = next(offer[at + 1 : at + 3] for at in range(0, len(offer), 5) if offer[at] == 1)
                self.assertEqual(offer[int.from_bytes(where, "big")], ENCRYPTION_REQUIRED)
            warehouse.run("sql", "-S", f"{own[0]},{warehouse.port}", "-U", "sa", "-Q", "SELECT 1")

    def test_listen_opens_another_address(self) -> None:
        other = ("127.0.0.2", self.warehouse.port)
        self.assertRaises(ConnectionRefusedError, socket.create_connection, other)
        self.warehouse.run("down")
        self.warehouse.run("up", "--listen", other[0])
        self.warehouse.run("sql", "-S", f"{other[0]},{other[1]}", "-U", "sa", "-Q", "SELECT 1")
        self.warehouse.run("sql", "-Q", "SELECT 1")
