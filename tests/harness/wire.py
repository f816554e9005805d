"""A bare TDS client, for what no driver lets a test choose: packet sizes, status bits and malformed messages."""

from __future__ import annotations

import socket
import ssl
import struct
from pathlib import Path

from harness.warehouse import PASSWORD

BATCH, RPC, ATTENTION, BULK, TRANSACTION, LOGIN, PRELOGIN = 1, 3, 6, 7, 14, 16, 18
LAST, IGNORE, RESET = 1, 2, 8
DONE_ERROR, DONE_ATTENTION = 2, 0x20
HEADERS = struct.pack("<IIHQI", 22, 18, 2, 0, 1)


def utf16(text: str) -> bytes:
    return text.encode("utf-16-le")


def login_message(packet_bytes: int, version: int) -> bytes:
    scrambled = bytes((byte << 4 & 0xFF | byte >> 4) ^ 0xA5 for byte in utf16(PASSWORD))
    places, data = b"", b""
    for field in (b"", utf16("sa"), scrambled, *[b""] * 6):
        places += struct.pack("<HH", 94 + len(data), len(field) // 2)
        data += field
    return (struct.pack("<III24x", 94 + len(data), version, packet_bytes) + places).ljust(94, b"\0") + data


def error_number(reply: bytes) -> int | None:
    """That of the error with which the reply starts."""
    return struct.unpack_from("<I", reply, 3)[0] if reply[0] == 0xAA else None


def last_status(reply: bytes) -> int:
    return int(struct.unpack_from("<H", reply, len(reply) - 12)[0])


class Wire:
    """With `certificate` it speaks TDS 8, and trusts that alone."""

    def __init__(self, port: int, certificate: Path | None = None, host: str = "127.0.0.1") -> None:
        self.socket = socket.create_connection((host, port), timeout=60)
        if certificate:
            context = ssl.create_default_context(cafile=certificate)
            context.set_alpn_protocols(["tds/8.0"])
            self.socket = context.wrap_socket(self.socket, server_hostname="localhost")
        self.input = self.socket.makefile("rb")
        self.largest_packet = 0

    def close(self) -> None:
        self.input.close()
        self.socket.close()

    def log_in(self, packet_bytes: int = 4096, version: int = 0x74000004) -> bytes:
        self.ask(PRELOGIN, b"\x01\x00\x06\x00\x01\xff\x02")  # no encryption
        return self.ask(LOGIN, login_message(packet_bytes, version))

    def send(self, kind: int, body: bytes, status: int = LAST) -> None:
        starts = range(0, max(len(body), 1), 4088)
        for start in starts:
            piece, bits = body[start : start + 4088], status if start == starts[-1] else 0
            self.socket.sendall(struct.pack(">BBHI", kind, bits, len(piece) + 8, 0) + piece)

    def packet(self) -> tuple[bytes, bool]:
        header = self.input.read(8)
        if not header:
            raise ConnectionResetError("the server hung up")
        _, status, size, _ = struct.unpack(">BBHI", header)
        self.largest_packet = max(self.largest_packet, size)
        return self.input.read(size - 8), bool(status & LAST)

    def receive(self) -> bytes:
        pieces, is_last = [], False
        while not is_last:
            piece, is_last = self.packet()
            pieces.append(piece)
        return b"".join(pieces)

    def ask(self, kind: int, body: bytes, status: int = LAST) -> bytes:
        self.send(kind, body, status)
        return self.receive()

    def run(self, sql: str, status: int = LAST) -> bytes:
        return self.ask(BATCH, HEADERS + utf16(sql), status)
