"""Decides whether a reply is what a sqllogictest record expects."""

from __future__ import annotations

import hashlib
import re
from decimal import Decimal, InvalidOperation
from xml.etree import ElementTree

from harness.client import Reply
from harness.records import Record

HASHED = re.compile(r"\d+ values hashing to [0-9a-f]{32}")
ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})
COUNTED_MOVES = ("SHUFFLE_MOVE", "BROADCAST_MOVE")


def classic_value(value: str | None, letter: str) -> str:
    if value is None:
        return "NULL"
    if letter == "T":
        return re.sub(r"[^ -~]", "@", value) or "(empty)"
    try:
        return str(int(Decimal(value))) if letter == "I" else f"{float(value):.3f}"
    except (InvalidOperation, ValueError, OverflowError):
        return f"(not a number: {value!r})"


def classic_result(record: Record, reply: Reply) -> list[str]:
    letters, options = record.header[1], record.header[2:3]
    if len(reply.columns) != len(letters):
        return [f"({len(reply.columns)} columns, not {len(letters)})"]
    rows = [[classic_value(value, letter) for value, letter in zip(row, letters)] for row in reply.rows]
    if options == ["rowsort"]:
        rows.sort()
    values = [value for row in rows for value in row]
    if options == ["valuesort"]:
        values.sort()
    if record.expected and HASHED.fullmatch(record.expected[0]):
        digest = hashlib.md5("".join(value + "\n" for value in values).encode(), usedforsecurity=False)
        return [f"{len(values)} values hashing to {digest.hexdigest()}"]
    return values


def compare_rows(record: Record, reply: Reply) -> tuple[list[str], list[str]]:
    def line(values: list[str | None]) -> str:
        return "\t".join("NULL" if value is None else value.translate(ESCAPES) or "(empty)" for value in values)

    head = []
    if "names" in record.header:
        head.append(line([column.name for column in reply.columns]))
    if "types" in record.header:
        head.append(line([column.declared for column in reply.columns]))
    expected, actual = record.expected[len(head) :], [line(row) for row in reply.rows]
    if "rowsort" in record.header:
        expected, actual = sorted(expected), sorted(actual)
    return record.expected[: len(head)] + expected, head + actual


def compare_moves(wanted: list[str], reply: Reply) -> tuple[list[str], list[str]]:
    try:
        plan = ElementTree.fromstring(reply.rows[0][0] or "")
        steps = [step.get("operation_type", "") for step in plan.iter("dsql_operation")]
    except (IndexError, ElementTree.ParseError):
        steps = []
    if not steps:
        return [" ".join(wanted)], ["(EXPLAIN returned no <dsql_operation>)"]
    moves = sorted(step for step in steps if step in COUNTED_MOVES)
    actual = [" ".join(moves) or "none"]
    if wanted[0] == "at-most":
        return actual if len(moves) <= int(wanted[1]) else [" ".join(wanted)], actual
    return [" ".join(sorted(wanted))], actual


def compare(record: Record, reply: Reply) -> tuple[list[str], list[str]]:
    """The expected and the actual outcome, equal when the record passes."""
    kind, mode, *rest = record.header
    errors = [f"error {number}: {text}" for number, text in reply.errors]
    if mode == "error":
        matches = errors and (not rest or str(reply.errors[0][0]) in rest)
        return errors if matches else [" ".join(record.header[1:])], errors or ["ok"]
    if errors:
        return record.expected if kind == "query" else [" ".join(record.header[1:])], errors
    if kind == "statement":
        return [" ".join(record.header[1:])], ["ok" if mode == "ok" else f"count {reply.count}"]
    if kind == "moves":
        return compare_moves(record.header[1:], reply)
    if not reply.columns:
        return record.expected, ["(no result set)"]
    return compare_rows(record, reply) if mode == "rows" else (record.expected, classic_result(record, reply))
