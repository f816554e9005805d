"""Random queries whose rows, taken in any order, are fully determined."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from random import Random

from differential.dialects import either
from differential.expressions import COMPARISONS, Expressions, Scope
from differential.tables import Column, Table

JOINS = ["JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
OPPOSITES = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass
class Relation:
    """A whole SELECT, or what follows FROM."""

    sql: str
    columns: list[Column]


class Queries(Expressions):
    def __init__(self, chance: Random, tables: list[Table]) -> None:
        super().__init__(chance)
        self.tables = tables
        self.spellings: dict[str, str] = {}  # for tables that are not to be named as they are
        self.numbers = count(1)

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self.numbers)}"

    def aliased(self, sql: str, columns: Scope) -> Relation:
        alias = self.fresh("r")
        return Relation(f"{sql} {alias}", [Column(f"{alias}.{column.name}", column.kind) for column in columns])

    def derived(self, query: Relation) -> Relation:
        return self.aliased(f"({query.sql})", query.columns)

    def source(self, nest: int) -> Relation:
        if nest > 0 and self.sometimes(0.4):
            return self.derived(self.query(nest - 1))
        table = self.chance.choice(self.tables)
        return self.aliased(self.spellings.get(table.name, table.name), table.columns)

    def joined(self, nest: int) -> Relation:
        left = self.source(nest)
        for _ in range(self.chance.choice([0, 0, 1, 1, 1, 2, 3] if nest else [0, 0, 0, 1])):
            right = self.source(nest)
            link = self.link(left.columns, right.columns)
            left = Relation(
                f"{left.sql} {self.chance.choice(JOINS)} {right.sql} ON {link}", left.columns + right.columns
            )
        return left

    def filtered(self, nest: int, outer: Scope = ()) -> Relation:
        """FROM and WHERE, correlated with `outer` if that has columns."""
        rows = self.joined(nest)
        tests = [self.link(outer, rows.columns)] if outer else []
        if self.sometimes(0.5):
            tests.append(self.condition([*rows.columns, *(outer if self.sometimes(0.3) else ())], 1, nest))
        return Relation(rows.sql + (f" WHERE {' AND '.join(tests)}" if tests else ""), rows.columns)

    def maybe_correlated(self, scope: Scope, nest: int) -> Relation:
        return self.filtered(nest, scope if self.sometimes(0.7) else ())

    def subquery_value(self, scope: Scope, kind: str, nest: int) -> str:
        rows = self.maybe_correlated(scope, nest)
        if self.sometimes(0.75):
            return f"(SELECT {self.aggregate(rows.columns, kind)} FROM {rows.sql})"
        name, value = self.fresh("c"), self.value(rows.columns, kind)
        order = f"{name} {self.chance.choice(['ASC', 'DESC'])}"
        return (
            f"(SELECT {either('TOP 1 ', '')}{value} AS {name} FROM {rows.sql} ORDER BY {order}{either('', ' LIMIT 1')})"
        )

    def subquery_condition(self, scope: Scope, nest: int) -> str:
        negated = self.chance.choice(["", "NOT "])
        if self.sometimes(0.4):
            return f"{negated}EXISTS (SELECT 1 FROM {self.filtered(nest, scope).sql})"
        kind, name = self.any_kind(scope), self.fresh("c")
        rows = self.filtered(nest, scope if self.sometimes(0.4) else ())
        value, values = self.value(scope, kind), f"(SELECT {self.value(rows.columns, kind)} AS {name} FROM {rows.sql})"
        if self.sometimes(0.7):
            return f"{value} {negated}IN {values}"
        operator = self.chance.choice(COMPARISONS)
        test = f"({value} {OPPOSITES[operator] if negated else operator} {name})"
        exists = f"WHEN EXISTS (SELECT 1 FROM {values} WHERE {test}"
        emulated = f"{negated}(CASE {exists}) THEN 1 {exists} IS NULL) THEN NULL ELSE 0 END)"
        return either(f"{value} {operator} {'ALL' if negated else 'ANY'} {values}", emulated)

    def select_list(self, items: Scope) -> tuple[str, list[Column]]:
        """`items` hold expressions where a column holds its name."""
        columns = [Column(self.fresh("c"), item.kind) for item in items]
        return ", ".join(f"{item.name} AS {column.name}" for item, column in zip(items, columns)), columns

    def select(self, items: Scope, rest: str, prefix: str = "") -> Relation:
        listed, columns = self.select_list(items)
        return Relation(f"SELECT {prefix}{listed} FROM {rest}", columns)

    def kinds(self, scope: Scope, most: int) -> list[str]:
        return [self.any_kind(scope) for _ in range(self.chance.randint(1, most))]

    def plain(self, nest: int, kinds: list[str] | None = None) -> Relation:
        rows = self.filtered(nest)
        items = [Column(self.value(rows.columns, kind, 2, nest), kind) for kind in kinds or self.kinds(rows.columns, 4)]
        return self.select(items, rows.sql, "DISTINCT " if self.sometimes(0.15) else "")

    def aggregates(self, scope: Scope) -> list[Column]:
        return [Column(self.aggregate(scope, kind), kind) for kind in self.kinds(scope, 3)]

    def grouped(self, nest: int) -> Relation:
        rows = self.filtered(nest)
        keys = self.some(rows.columns, 2) if self.sometimes(0.8) else []
        rest = rows.sql + (f" GROUP BY {', '.join(key.name for key in keys)}" if keys else "")
        if self.sometimes(0.25):
            rest += f" HAVING {self.condition(self.aggregates(rows.columns) + keys, 1)}"
        return self.select(keys + self.aggregates(rows.columns), rest)

    def rolled_up(self, nest: int) -> Relation:
        """SQLite has no grouping sets, so it gets a UNION ALL."""
        rows = self.filtered(nest)
        keys, totals = self.some(rows.columns, 2), self.aggregates(rows.columns)
        names = [key.name for key in keys]
        is_cube = len(names) == 2 and self.sometimes(0.4)
        grouping = f"{rows.sql} GROUP BY {'CUBE' if is_cube else 'ROLLUP'}({', '.join(names)})"
        query = self.select([*keys, *totals, Column(f"GROUPING({names[0]}) + 0", "int")], grouping)
        parts = []
        for kept in [names[:size] for size in range(len(names) + 1)] + [names[1:]] * is_cube:
            values = [name if name in kept else "NULL" for name in names] + [total.name for total in totals]
            values.append(str(int(names[0] not in kept)))
            listed = ", ".join(f"{value} AS {column.name}" for value, column in zip(values, query.columns))
            parts.append(f"SELECT {listed} FROM {rows.sql}" + (f" GROUP BY {', '.join(kept)}" if kept else ""))
        return Relation(either(query.sql, " UNION ALL ".join(parts)), query.columns)

    def ordering(self, columns: Scope) -> str:
        return ", ".join(f"{column.name}{self.chance.choice(['', '', ' DESC'])}" for column in columns)

    def partition(self, scope: Scope) -> str:
        keys = ", ".join(column.name for column in self.some(scope, 2))
        return f"PARTITION BY {keys} " if self.sometimes(0.7) else ""

    def tolerant_window(self, scope: Scope) -> Column:
        """One whose result does not depend on how ties are broken."""
        ordered = f" OVER ({self.partition(scope)}ORDER BY {self.ordering(self.some(scope, 2))})"
        if self.sometimes(0.4):
            return Column(f"{self.chance.choice(['RANK', 'DENSE_RANK'])}(){ordered}", "int")
        kind = self.any_kind(scope)
        return Column(
            self.aggregate(scope, kind, self.chance.choice([ordered, f" OVER ({self.partition(scope)})"])), kind
        )

    def exact_window(self, shown: Scope) -> Column:
        """One that counts rows. It orders by all that is shown, so rows that tie cannot be told apart."""
        over = f"{self.partition(shown)}ORDER BY {self.ordering(self.chance.sample(list(shown), len(shown)))}"
        bounds = [
            "UNBOUNDED PRECEDING",
            "3 PRECEDING",
            "1 PRECEDING",
            "CURRENT ROW",
            "2 FOLLOWING",
            "UNBOUNDED FOLLOWING",
        ]
        start, end = sorted(self.chance.sample(range(len(bounds)), 2))
        framed = f" OVER ({over} ROWS BETWEEN {bounds[start]} AND {bounds[end]})"
        column, n = self.chance.choice(shown), self.chance.randint(1, 3)
        choices = [
            Column(f"{self.chance.choice(['ROW_NUMBER()', 'ROW_NUMBER()', f'NTILE({n + 1})'])} OVER ({over})", "int"),
            Column(f"{self.chance.choice(['LAG', 'LEAD'])}({column.name}, {n}) OVER ({over})", column.kind),
            Column(f"{self.chance.choice(['FIRST', 'LAST'])}_VALUE({column.name}){framed}", column.kind),
            Column(self.aggregate(shown, column.kind, framed), column.kind),
        ]
        return self.chance.choice(choices)

    def windowed(self, nest: int) -> Relation:
        rows = self.filtered(nest)
        shown = self.some(rows.columns, 3)
        windows = [self.tolerant_window(shown) for _ in range(self.chance.randint(0, 2))]
        if not windows or self.sometimes(0.4):
            windows.append(self.exact_window(shown))
        return self.select(shown + windows, rows.sql)

    def combined(self, nest: int) -> Relation:
        first = self.derived(self.query(nest - 1)) if nest > 0 else self.filtered(0)
        left = self.select(self.some(first.columns, 3), first.sql)
        right = self.plain(nest, [column.kind for column in left.columns])
        operator = self.chance.choice(["UNION", "UNION ALL", "UNION ALL", "INTERSECT", "EXCEPT"])
        # The OFFSET keeps SQLite 3.40 from flattening it, which loses a filter if one side has a RIGHT JOIN.
        return Relation(f"{left.sql} {operator} {right.sql}" + either("", " LIMIT -1 OFFSET 0"), left.columns)

    def limited(self, nest: int) -> Relation:
        rows = self.derived(self.query(nest - 1)) if nest > 0 else self.filtered(0)
        listed, columns = self.select_list(self.some(rows.columns, 4))
        most, skipped = self.chance.choice([1, 2, 5, 40]), self.chance.choice([0, 0, 0, 1, 7])
        body = f"{listed} FROM {rows.sql} ORDER BY {self.ordering(columns)}"
        paged = f"SELECT {body} OFFSET {skipped} ROWS FETCH NEXT {most} ROWS ONLY"
        sql = either(paged if skipped else f"SELECT TOP {most} {body}", f"SELECT {body} LIMIT {most} OFFSET {skipped}")
        return Relation(sql, columns)

    def applied(self, nest: int) -> Relation:
        """SQLite has no APPLY. For an aggregate, which gives one row, subqueries do the same."""
        left = self.joined(nest)
        right = self.filtered(max(0, nest - 1), left.columns)
        shown, totals = self.some(left.columns, 2), self.aggregates(right.columns)
        inner = self.derived(self.select(totals, right.sql))
        query = self.select(
            shown + inner.columns, f"{left.sql} {self.chance.choice(['CROSS', 'OUTER'])} APPLY {inner.sql}"
        )
        values = [column.name for column in shown] + [f"(SELECT {total.name} FROM {right.sql})" for total in totals]
        listed = ", ".join(f"{value} AS {column.name}" for value, column in zip(values, query.columns))
        return Relation(either(query.sql, f"SELECT {listed} FROM {left.sql}"), query.columns)

    def query(self, nest: int) -> Relation:
        forms = [self.grouped, self.windowed, self.combined, self.limited, self.rolled_up, self.applied]
        if self.sometimes(0.35):
            return self.plain(nest)
        return self.chance.choices(forms, [8, 4, 4, 3, 1, 1])[0](nest)

    def with_common_table(self, nest: int) -> str:
        inner, name = self.query(nest - 1), self.fresh("w")
        tables, self.tables = self.tables, [*self.tables, *[Table(name, inner.columns, "", [])] * len(self.tables)]
        outer = self.query(nest)
        self.tables = tables
        return f"WITH {name} AS ({inner.sql}) {outer.sql}"
