"""One text for two dialects: where T-SQL and SQLite differ, it holds both spellings between markers."""

import re

OPEN, MIDDLE, CLOSE = "\x01", "\x02", "\x03"
INNERMOST = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]*){MIDDLE}([^{OPEN}{CLOSE}]*){CLOSE}")


def pick(text: str, side: int) -> str:
    while OPEN in text:
        text = INNERMOST.sub(lambda choice: choice[side], text)
    return text


def tsql(text: str) -> str:
    return pick(text, 1)


def sqlite(text: str) -> str:
    return pick(text, 2)


def either(for_tsql: str, for_sqlite: str) -> str:
    return f"{OPEN}{tsql(for_tsql)}{MIDDLE}{sqlite(for_sqlite)}{CLOSE}"
