import pyarrow as pa
import pytest

from workbench.errors import LimitError, UsageError
from workbench.hive.types import HiveType


@pytest.mark.parametrize(
    ("written", "printed", "arrow"),
    [
        ("Integer", "int", pa.int32()),
        ("double precision", "double", pa.float64()),
        ("DECIMAL", "decimal(10,0)", pa.decimal128(10, 0)),
        ("numeric( 4, 2 )", "decimal(4,2)", pa.decimal128(4, 2)),
        ("VARCHAR(3)", "varchar(3)", pa.string()),
        ("MAP<STRING, ARRAY<DATE>>", "map<string,array<date>>", pa.map_(pa.string(), pa.list_(pa.date32()))),
        ("STRUCT<Id:INT, `from`:FLOAT>", "struct<id:int,from:float>", pa.struct({"id": "int32", "from": "float32"})),
    ],
)
def test_spellings(written, printed, arrow):
    parsed = HiveType.parse(written)
    assert (str(parsed), parsed.to_arrow()) == (printed, arrow)
    assert HiveType.parse(parsed.ddl) == parsed


@pytest.mark.parametrize(
    "text", ["", "LONG", "VARCHAR", "CHAR(256)", "DECIMAL(2,3)", "INT(4)", "ARRAY<INT", "MAP<INT>", "STRUCT<INT>"]
)
def test_anything_else_is_refused(text):
    with pytest.raises(UsageError, match="not a Hive type"):
        HiveType.parse(text)


def test_nesting_has_a_limit():
    with pytest.raises(LimitError):
        HiveType.parse("array<" * 5000)
