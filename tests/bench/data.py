"""Queries that generate TPC-H's tables.

The sizes, keys and value ranges follow the specification, but the random numbers and the comments are our own, so
the answers differ from those of dbgen's data.
"""

from __future__ import annotations

from itertools import count

REGIONS = "AFRICA,AMERICA,ASIA,EUROPE,MIDDLE EAST"
NATIONS = (
    "ALGERIA,ARGENTINA,CHINA,FRANCE,EGYPT,ETHIOPIA,BRAZIL,INDIA,GERMANY,IRAN,KENYA,CANADA,INDONESIA,ROMANIA,IRAQ,"
    "MOROCCO,PERU,JAPAN,RUSSIA,JORDAN,MOZAMBIQUE,UNITED STATES,VIETNAM,UNITED KINGDOM,SAUDI ARABIA"
)  # Each lies in the region of its position modulo 5.
COLORS = (
    "almond,antique,azure,beige,bisque,black,blue,blush,brown,chiffon,coral,cornsilk,cream,cyan,dark,deep,dim,drab,"
    "firebrick,floral,forest,frosted,ghost,goldenrod,green,grey,honeydew,hot,indian,ivory,khaki,lace,lavender,lawn,"
    "lemon,light,lime,linen,magenta,maroon,medium,metallic,midnight,mint,misty,navy,olive,orange,orchid,pale,papaya,"
    "peach,pink,plum,powder,purple,red,rose,royal,saddle,salmon,sandy,sienna,sky,slate,smoke,snow,spring,steel,tan"
)
WORDS = (
    "special,pending,unusual,express,final,regular,ironic,even,bold,silent,packages,requests,accounts,deposits,foxes,"
    "ideas,pinto,beans,excuses,platelets,sleep,wake,are,cajole,haggle,nag,use,boost,affix,detect,carefully,quickly,"
    "slyly,furiously,blithely,about,above,across,after,against,along,among,the,to,Customer,Complaints"
)
PRIME = 2147483647
salts = count(1)


def between(low: int, high: int, key: str = "k", salt: int = 0) -> str:
    """A number that depends on the key and on the salt, which by default is a new one."""
    mixed = f"(({key} * 48271 + {(salt or next(salts)) * 1013904223 % PRIME}) % {PRIME})"
    return f"({low} + {mixed} * {mixed} % {PRIME} % {high - low + 1})"


def choose(index: str, words: str) -> str:
    return f"CHOOSE({index}, {', '.join(repr(word) for word in words.split(','))})"


def one_of(words: str) -> str:
    return choose(between(1, words.count(",") + 1), words)


def phrase(*lists: str) -> str:
    return f"CONCAT_WS(' ', {', '.join(map(one_of, lists))})"


def comment(words: int) -> str:
    return phrase(*[WORDS] * words)


def cents(amount: str) -> str:
    return f"CAST({amount} * 0.01 AS decimal(15, 2))"


def numbered(prefix: str, number: str = "k") -> str:
    return f"CONCAT('{prefix}#', RIGHT(CONCAT('00000000', {number}), 9))"


def series(rows: int) -> str:
    return f"(SELECT CAST(value AS bigint) AS k FROM GENERATE_SERIES(1, {rows})) series"


def select(values: list[str], source: str) -> str:
    return f"SELECT {', '.join(values)} FROM {source}"


def contact(prefix: str) -> list[str]:
    nation = between(0, 24)
    phone = f"CONCAT_WS('-', {nation} + 10, {between(100, 999)}, {between(100, 999)}, {between(1000, 9999)})"
    address = f"CONCAT({between(1, 99999)}, ' ', {phrase(COLORS, WORDS)})"
    return ["k", numbered(prefix), address, nation, phone, cents(between(-99999, 999999))]


def price(part: str) -> str:
    return f"(90000 + {part} / 10 % 20001 + 100 * ({part} % 1000))"


def supplier_of(part: str, choice: str, suppliers: int) -> str:
    return f"({part} + {choice} * ({suppliers // 4} + ({part} - 1) / {suppliers})) % {suppliers} + 1"


def day(offset: str) -> str:
    return f"DATEADD(day, CAST({offset} AS int), CAST('1992-01-01' AS date))"


def generators(scale: float) -> dict[str, str]:
    suppliers, customers, parts, orders = (max(4, int(rows * scale)) for rows in (10_000, 150_000, 200_000, 1_500_000))
    today, order_salt = 1263, next(salts)  # 1995-06-17
    ordered, order_key = between(0, 2405, "o", order_salt), "(o - 1) / 8 * 32 + (o - 1) % 8 + 1"
    shipped, part, quantity = f"({ordered} + {between(1, 121)})", between(1, parts), between(1, 50)
    received, maker, buyer = f"({shipped} + {between(1, 30)})", between(1, 5), between(0, customers * 2 // 3 - 1)
    lines = f"(SELECT k, (k - 1) / 7 + 1 AS o, (k - 1) % 7 + 1 AS line FROM {series(orders * 7)}) lines"
    tables = {
        "region": (["k - 1", choose("k", REGIONS), comment(8)], series(5)),
        "nation": (["k - 1", choose("k", NATIONS), "(k - 1) % 5", comment(8)], series(25)),
        "supplier": ([*contact("Supplier"), comment(8)], series(suppliers)),
        "customer": (
            [*contact("Customer"), one_of("AUTOMOBILE,BUILDING,FURNITURE,MACHINERY,HOUSEHOLD"), comment(10)],
            series(customers),
        ),
        "part": (
            [
                "k",
                phrase(*[COLORS] * 5),
                f"CONCAT('Manufacturer#', {maker})",
                f"CONCAT('Brand#', {maker}, {between(1, 5)})",
                phrase(
                    "STANDARD,SMALL,MEDIUM,LARGE,ECONOMY,PROMO",
                    "ANODIZED,BURNISHED,PLATED,POLISHED,BRUSHED",
                    "TIN,NICKEL,BRASS,STEEL,COPPER",
                ),
                between(1, 50),
                phrase("SM,LG,MED,JUMBO,WRAP", "CASE,BOX,BAG,JAR,PKG,PACK,CAN,DRUM"),
                cents(price("k")),
                comment(2),
            ],
            series(parts),
        ),
        "partsupp": (
            ["p", supplier_of("p", "k % 4", suppliers), between(1, 9999), cents(between(100, 100000)), comment(17)],
            f"(SELECT k, (k + 3) / 4 AS p FROM {series(parts * 4)}) offers",
        ),
        "orders": (
            [
                order_key,
                f"{buyer} / 2 * 3 + {buyer} % 2 + 1",  # A third of the customers never order.
                f"CASE WHEN {ordered} < {today - 90} THEN 'F' WHEN {ordered} < {today - 30} THEN 'P' ELSE 'O' END",
                cents(between(90000, 50000000)),
                day(ordered),
                one_of("1-URGENT,2-HIGH,3-MEDIUM,4-NOT SPECIFIED,5-LOW"),
                numbered("Clerk", between(1, max(1, int(1000 * scale)))),
                "0",
                comment(7),
            ],
            f"(SELECT k, k AS o FROM {series(orders)}) heads",
        ),
        "lineitem": (
            [
                order_key,
                part,
                supplier_of(part, between(0, 3), suppliers),
                "line",
                quantity,
                cents(f"{quantity} * {price(part)}"),
                cents(between(0, 10)),
                cents(between(0, 8)),
                f"CASE WHEN {received} > {today} THEN 'N' ELSE {one_of('R,A')} END",
                f"CASE WHEN {shipped} > {today} THEN 'O' ELSE 'F' END",
                day(shipped),
                day(f"{ordered} + {between(30, 90)}"),
                day(received),
                one_of("DELIVER IN PERSON,COLLECT COD,NONE,TAKE BACK RETURN"),
                one_of("REG AIR,AIR,RAIL,SHIP,TRUCK,MAIL,FOB"),
                comment(4),
            ],
            f"{lines} WHERE line <= {between(1, 7, 'o')}",
        ),
    }
    return {name: select(values, source) for name, (values, source) in tables.items()}
