"""TDS itself: framing, cancel, reset, strict TLS, and messages that make no sense."""

import ssl
import struct
from contextlib import suppress

from harness import wire
from harness.warehouse import WarehouseTest, wait_until
from harness.wire import HEADERS, Wire, error_number, last_status, utf16

PROTOCOL_ERROR, NOT_SUPPORTED = 100002, 100001
ENDLESS = "SELECT value FROM GENERATE_SERIES(CAST(1 AS bigint), CAST(1000000000000 AS bigint))"
INT_COLUMN = b"\x81\x01\x00" + bytes(4) + b"\x01\x00\x26\x04\x01n\x00"


def execute_sql(sql: str, rest: bytes = b"") -> bytes:
    text = utf16(sql)
    return b"\xff\xff\x0a\x00\x00\x00" + b"\x00\x00\xe7\x40\x1f" + bytes(5) + struct.pack("<H", len(text)) + text + rest


def int_rows(count: int) -> bytes:
    return b"".join(struct.pack("<BBi", 0xD1, 4, n) for n in range(count))


class Protocol(WarehouseTest):
    def open(self, packet_bytes: int = 4096) -> Wire:
        client = Wire(self.warehouse.port)
        self.addCleanup(client.close)
        client.log_in(packet_bytes)
        return client

    def assert_works(self, client: Wire) -> None:
        self.assertIn(utf16("alive"), client.run("SELECT N'alive'"))

    def test_packets_keep_to_the_agreed_size(self) -> None:
        client = self.open(512)
        self.assertIn(utf16("x" * 3000), client.run("SELECT REPLICATE(N'x', 3000)"))
        self.assertEqual(client.largest_packet, 512)

    def test_tds_8_verifies_against_the_stored_certificate(self) -> None:
        client = Wire(self.warehouse.port, self.warehouse.dir / "tls/server.crt")
        self.addCleanup(client.close)
        client.log_in(version=0x08000000)
        assert isinstance(client.socket, ssl.SSLSocket)
        self.assertEqual(client.socket.selected_alpn_protocol(), "tds/8.0")
        self.assert_works(client)

    def test_an_old_version_is_refused(self) -> None:
        client = Wire(self.warehouse.port)
        self.addCleanup(client.close)
        self.assertEqual(error_number(client.log_in(version=0x71000001)), NOT_SUPPORTED)

    def test_an_idle_cancel_is_confirmed(self) -> None:
        self.assertEqual(last_status(self.open().ask(wire.ATTENTION, b"")), wire.DONE_ATTENTION)

    def test_cancel_stops_a_wait_and_a_stream(self) -> None:
        client = self.open()
        for sql in ("WAITFOR DELAY '01:00:00'", ENDLESS):
            client.send(wire.BATCH, HEADERS + utf16(sql))
            if sql == ENDLESS:
                client.packet()
            client.ask(wire.ATTENTION, b"")
            self.assertEqual(last_status(client.receive()), wire.DONE_ATTENTION)
            self.assert_works(client)

    def test_a_lost_client_frees_its_locks(self) -> None:
        lost, other = self.open(), self.open()
        lost.run("CREATE TABLE locked (n int); INSERT locked VALUES (1); BEGIN TRAN; UPDATE locked SET n = 2")
        lost.send(wire.BATCH, HEADERS + utf16(ENDLESS))
        lost.packet()
        lost.close()
        self.assertIn(utf16("was 1"), other.run("UPDATE locked SET n = n OUTPUT CONCAT(N'was ', deleted.n)"))

    def test_reset_gives_a_new_session(self) -> None:
        client = self.open()
        client.run("CREATE TABLE #kept (n int); USE master; BEGIN TRAN")
        state = "SELECT CONCAT(DB_NAME(), N':', @@TRANCOUNT, ':', OBJECT_ID('tempdb..#kept'), '.')"
        self.assertIn(utf16("dw:0:."), client.run(state, wire.LAST | wire.RESET))

    def test_an_abandoned_request_does_not_run(self) -> None:
        self.assertNotIn(utf16("ran"), self.open().run("SELECT N'ran'", wire.LAST | wire.IGNORE))

    def test_several_calls_share_a_request(self) -> None:
        reply = self.open().ask(
            wire.RPC, HEADERS + execute_sql("SELECT N'one'", b"\xff") + execute_sql("SELECT N'two'")
        )
        self.assertIn(utf16("one"), reply)
        self.assertIn(utf16("two"), reply)

    def test_malformed_requests_get_an_error_and_the_session_lives(self) -> None:
        client = self.open()
        requests = [
            (wire.BATCH, b"\x01", PROTOCOL_ERROR),
            (wire.BATCH, HEADERS + b"odd", PROTOCOL_ERROR),
            (wire.RPC, HEADERS + execute_sql("SELECT 1")[:-3], PROTOCOL_ERROR),
            (wire.RPC, HEADERS + execute_sql("SELECT 1", b"\x00\x00\x28\x03\xff\xff\xff"), 8023),
            (wire.RPC, HEADERS + execute_sql("SELECT 1", b"\x00\x00\xf3"), NOT_SUPPORTED),
            (wire.TRANSACTION, HEADERS + b"\x05\x00\x63\x00", PROTOCOL_ERROR),
            (wire.BULK, INT_COLUMN + int_rows(100_000), PROTOCOL_ERROR),
            (0x55, b"", PROTOCOL_ERROR),
        ]
        for kind, body, number in requests:
            with self.subTest(kind=kind, body=body[:60]):
                self.assertEqual(error_number(client.ask(kind, body)), number)
                self.assert_works(client)

    def test_an_unfinished_bulk_copy_leaves_nothing(self) -> None:
        client = self.open()
        client.run("CREATE TABLE copied (n int)")
        rows = INT_COLUMN + int_rows(1_100_000)
        client.run("INSERT BULK copied (n int)")
        self.assertEqual(error_number(client.ask(wire.BULK, rows[:-1])), PROTOCOL_ERROR)
        client.run("INSERT BULK copied (n int)")
        client.send(wire.BULK, rows, status=0)
        client.ask(wire.ATTENTION, b"")
        self.assertEqual(last_status(client.receive()), wire.DONE_ATTENTION)
        client.run("INSERT BULK copied (n int)")
        self.assertIsNone(error_number(client.ask(wire.BULK, rows)))
        self.assertIn(utf16("1100000 rows"), client.run("SELECT CONCAT(COUNT(*), N' rows') FROM copied"))

    def test_other_protocols_are_dropped(self) -> None:
        for greeting in (b"\x00" * 16, b"\x12\x01\x00\x02\x00\x00\x00\x00", b"\x16\x03\x01\x00\x05\x63\x00\x00\x01a"):
            client = Wire(self.warehouse.port)
            self.addCleanup(client.close)
            client.socket.sendall(greeting)
            with suppress(ConnectionResetError):
                wait_until(lambda: not client.socket.recv(4096))  # noqa: B023
        self.assert_works(self.open())
