"""Reads sqllogictest files and gives their tables a distribution."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

ENGINE = "mssql"
HEADER = re.compile(
    r"statement (ok|error( \d+)*|count \d+)"
    r"|query [TIR]+( (nosort|rowsort|valuesort)( \S+)?)?"
    r"|query rows( (nosort|rowsort|names|types))*"
    r"|moves (none|at-most \d+|(SHUFFLE|BROADCAST)_MOVE( (SHUFFLE|BROADCAST)_MOVE)*)"
)
TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|\[(?:[^]]|]])*]|"[^"]*"|[\w#@$]+|\S""", re.S)
NOT_A_COLUMN = {"CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "INDEX"}
NOT_A_HASH_KEY = {"IDENTITY", "AS", "MAX"}


@dataclass
class Record:
    line: int
    header: list[str]
    sql: str
    expected: list[str]


def read(path: Path) -> Iterator[Record]:
    """Yields the records that apply to this engine; a malformed one raises ValueError."""
    text = path.read_bytes().decode()
    numbered = enumerate(text.replace("\r\n", "\n").split("\n"), 1)
    for blank, group in groupby(numbered, lambda item: not item[1]):
        if blank:
            continue
        numbers, lines = zip(*group)
        applies = True
        for index, line in enumerate(lines):
            words = line.split("#")[0].split()
            if not words or words[0] == "hash-threshold":
                continue
            if words[0] in ("skipif", "onlyif") and len(words) > 1:
                applies &= (words[1] == ENGINE) == (words[0] == "onlyif")
                continue
            if not applies:
                break
            if words == ["halt"]:
                return
            body = list(lines[index + 1 :])
            end = body.index("----") if "----" in body else len(body)
            if not HEADER.fullmatch(" ".join(words)) or not end or (end < len(body) and words[0] != "query"):
                raise ValueError(f"{path}:{numbers[index]}: malformed record: {line}")
            yield Record(numbers[index], words, "\n".join(body[:end]), body[end + 1 :])
            break


def place(sql: str, layout: str, seed: str) -> str:
    """Adds WITH (DISTRIBUTION = ...) to each CREATE TABLE that ends with its column list."""
    if not re.search(r"CREATE\s+TABLE", sql, re.I):
        return sql
    tokens = [token for token in TOKEN.finditer(sql) if not token[0].startswith(("--", "/*"))]
    words = [token[0].upper() for token in tokens]
    for start in reversed(range(len(words))):
        if words[start : start + 2] != ["CREATE", "TABLE"]:
            continue
        at = start + 3
        while words[at : at + 1] == ["."]:
            at += 2
        if words[at : at + 1] != ["("]:
            continue
        depth = 0
        items: list[list[int]] = [[]]
        for end in range(at, len(words)):
            depth += (words[end] == "(") - (words[end] == ")")
            if depth == 0:
                break
            if depth == 1 and words[end] == ",":
                items.append([])
            elif end > at:
                items[-1].append(end)
        if depth or words[end + 1 : end + 2] in (["WITH"], ["AS"], ["ON"], ["FEDERATED"]):
            continue
        keys = [
            tokens[item[0]][0]
            for item in items
            if item and words[item[0]] not in NOT_A_COLUMN and NOT_A_HASH_KEY.isdisjoint(words[i] for i in item)
        ]
        cut = tokens[end].end()
        sql = f"{sql[:cut]} WITH (DISTRIBUTION = {choose(layout, keys, f'{seed}:{start}')}){sql[cut:]}"
    return sql


def choose(layout: str, keys: list[str], seed: str) -> str:
    if layout == "mixed":
        chance = random.Random(seed)
        layout = chance.choice(["hash", "hash", "round_robin", "replicate"])
        chance.shuffle(keys)
    if layout == "hash":
        return f"HASH({keys[0]})" if keys else "ROUND_ROBIN"
    return layout.upper()
