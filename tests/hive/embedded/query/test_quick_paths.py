"""Where a function has a quick way for the usual values, it gives what the exact way gives."""

import json
import re
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal
from random import Random

import duckdb
import pyarrow as pa
import pytest

from workbench.hive.embedded.query.compiler import compile_query
from workbench.hive.embedded.query.context import CompiledQuery
from workbench.hive.lexer import quote_string
from workbench.hive.types import Column, HiveType

EXACT = Context(prec=200, rounding=ROUND_HALF_UP)


class OneTable:
    database = "default"
    within_views = ()

    def __init__(self, columns):
        self.connection = duckdb.connect(config={"threads": 1})
        self.columns = [Column(name, HiveType.parse(kind)) for name, (kind, _) in columns.items()]
        arrays = {name: pa.array(columns[name][1], kind.to_arrow()) for name, kind in self.columns}
        self.connection.from_arrow(pa.table(arrays)).create("t")

    def setting(self, name):
        return None

    def table(self, *_):
        return CompiledQuery("SELECT * FROM t", self.columns)


def computed(expression, **columns):
    table = OneTable(columns)
    query = compile_query(f"SELECT {expression} FROM t", table)
    return query.columns[0].type, [value for (value,) in table.connection.execute(query.sql).fetchall()]


def stored(number, kind):
    rounded = number.quantize(Decimal(1).scaleb(-kind.scale), context=EXACT)
    return rounded if rounded.copy_abs() < 10 ** (kind.precision - kind.scale) else None


def decimals(random, precision, scale, count=600):
    """Of every length, with many ties and runs of nines."""
    alphabets = random.choices(["0123456789", "05", "9", "1248"], k=count)
    digits = ("".join(random.choices(alphabet, k=random.randint(1, precision))) for alphabet in alphabets)
    return f"DECIMAL({precision},{scale})", [Decimal(f"{random.choice('+-')}{run}E-{scale}") for run in digits]


@pytest.mark.parametrize(
    ("left", "right"), [((10, 2), (10, 0)), ((4, 1), (3, 2)), ((20, 2), (5, 0)), ((18, 9), (9, 8)), ((2, 2), (17, 1))]
)
def test_decimal_division(left, right):
    random = Random(0)
    a, b = decimals(random, *left), decimals(random, *right)
    kind, found = computed("a / b", a=a, b=b)
    assert found == [stored(EXACT.divide(x, y), kind) if y else None for x, y in zip(a[1], b[1], strict=True)]


@pytest.mark.parametrize("source", [(6, 3), (18, 4), (21, 13), (38, 6), (38, 20)])
@pytest.mark.parametrize("form", ["round(a, 2)", "round(a)", "CAST(a AS DECIMAL(4,1))", "CAST(a AS DECIMAL(30,2))"])
def test_decimals_round_half_up(source, form):
    a = decimals(Random(1), *source)
    kind, found = computed(form, a=a)
    assert found == [stored(number, kind) for number in a[1]]


@pytest.mark.parametrize("target", ["DECIMAL(10,2)", "DECIMAL(3,0)", "DECIMAL(38,10)", "DECIMAL(38,25)"])
@pytest.mark.parametrize(("source", "digits"), [("DOUBLE", 15), ("FLOAT", 6)])
def test_a_floating_number_is_cast_by_the_digits_that_it_prints(source, digits, target):
    numbers = [number for scale in (1, 3, 6, 11) for number in decimals(Random(scale), digits, scale)[1]]
    kind, found = computed(f"CAST(a AS {target})", a=(source, list(map(float, numbers))))
    assert found == [stored(number, kind) for number in numbers]


@pytest.mark.parametrize("places", [0, 2, 5])
def test_format_number_rounds_half_even(places):
    kind, numbers = decimals(Random(2), 15, places + 1, count=2000)
    numbers, unit = [number for number in numbers if number], Decimal(1).scaleb(-places)
    doubles = list(map(float, numbers))
    for column, exact in (((kind, numbers), numbers), (("DOUBLE", doubles), map(Decimal, doubles))):
        expected = [f"{number.quantize(unit, ROUND_HALF_EVEN):,f}" for number in exact]
        assert computed(f"format_number(a, {places})", a=column)[1] == expected


@pytest.mark.parametrize("change", [str.upper, str.lower])
def test_every_letter_changes_case_in_full(change):
    texts = [f"a{chr(code)}" for code in range(1, 0xD800)]
    assert computed(f"{change.__name__}(a)", a=("STRING", texts))[1] == list(map(change, texts))


def damaged(random, text, pieces):
    place = random.randrange(len(text) + 1)
    return text[:place] + random.choice(pieces) + text[place + random.randrange(2) :]


def test_blanks_around_a_timestamp_change_nothing():
    random = Random(3)
    texts = [damaged(random, "2020-02-21 20:00:00", [*"012469 -:.TZ+/", ""]) for _ in range(2000)]
    column = ("STRING", [text for text in texts if re.match(r"\d{4}-\d\d-\d\d ", text)])
    for form in ("CAST({} AS TIMESTAMP)", "unix_timestamp({})"):
        assert computed(form.format("a"), a=column) == computed(form.format("concat(a, '  ')"), a=column)


def documents(random):
    def value(depth):
        kind = random.randrange(4) if depth else 0
        if kind == 1:
            return f"[{', '.join(value(depth - 1) for _ in range(random.randrange(3)))}]"
        if kind > 1:
            names = random.choices(['"a"', '"a"', '"b"', '"c"', r'"\u0061"'], k=random.randrange(3))
            return "{" + ",".join(f"{name}:{value(depth - 1)}" for name in names) + "}"
        number = f"{random.uniform(-1, 1) * 10 ** random.randint(-8, 22):.{random.randrange(18)}{random.choice('efg')}}"
        return random.choice(
            [number, number, "null", "true", "-0", json.dumps(random.choice(["a", "1e5", "[é\n", ""]))]
        )

    texts = [value(2) for _ in range(3000)]
    return [*texts, *(damaged(random, text, [*",]}\\\t'0 ", "NaN", "/**/"]) for text in texts), None]


def words(random):
    return [*("".join(random.choices("ab,:é/", k=random.randrange(9))) for _ in range(1500)), None]


@pytest.mark.parametrize(
    ("form", "argument", "texts"),
    [
        *(("get_json_object(a, {})", path, documents) for path in ("$.a", "$.a.b", "$.a[1]", "$[0]", "$[1].a")),
        *((f"substring_index(a, {{}}, {count})", "/", words) for count in (1, 2, -1, -2)),
        ("str_to_map(a, {})", ",", words),
        ("str_to_map(a, ',', {})", "::", words),
        *(("regexp_extract(a, {}, 1)", pattern, words) for pattern in ("(a|b*),", "(a)?b", "(a)|b", "(a*)+", "(a|)+b")),
    ],
)
def test_a_constant_argument_gives_what_a_column_gives(form, argument, texts):
    texts = texts(Random(4))
    columns = {"a": ("STRING", texts), "b": ("STRING", [argument] * len(texts))}
    assert computed(form.format(quote_string(argument)), **columns) == computed(form.format("b"), **columns)
