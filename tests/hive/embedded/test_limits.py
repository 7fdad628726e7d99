"""Too much, under a real memory cap: an answer or a refusal, and then a session that goes on."""

import gzip
import textwrap

import pytest

from tests.capped import run_capped
from workbench.limits import MIB


def capped(code, gib=3):
    start = "from workbench import LimitError, limits\nwb = workbench.connect()\nwb.sql('SELECT 1')\n"
    run_capped(f"{start}{textwrap.dedent(code)}\nassert wb.sql('SELECT 1 AS n').n[0] == 1", gib=gib)


def pairs(count, times):
    """`a.pos` and `b.pos`, in `count * times` rows."""
    numbers = "(SELECT posexplode(split(space({}), ' ')))"
    return f"{numbers.format(count - 1)} a, {numbers.format(times - 1)} b"


def packed_table(wb, name, line, mib):
    """A gzip file may be many, end to end, which makes a huge one cheap to build."""
    wb.fs.write_bytes(f"/{name}/f.gz", gzip.compress(line * (MIB // len(line))) * mib)
    wb.sql(f"CREATE EXTERNAL TABLE {name} (s STRING) LOCATION '/{name}'")


def test_a_line_past_the_limit(local):
    packed_table(local, "packed", b"x", 10_000)
    local.sql("CREATE TABLE plain (s STRING) LOCATION '/plain'")
    with local.fs.local_path("/plain/f").open("wb") as sparse:
        sparse.truncate(10_000 * MIB)
    capped("""
        for name in ("packed", "plain"):
            with pytest.raises(LimitError, match=f"/{name}/f.*longer than the limit of 64 MiB"):
                wb.sql(f"SELECT COUNT(*) FROM {name}")
    """)


@pytest.mark.parametrize(
    "limit", ["limits.GIB // 2", pytest.param("limits.UNPACKED_BYTES", marks=pytest.mark.exhaustive)]
)
def test_a_file_that_unpacks_past_the_limit(local, limit):
    packed_table(local, "t", b"x" * 1023 + b"\n", 10_000)
    capped(f"""
        limits.UNPACKED_BYTES = {limit}
        assert len(wb.sql("SELECT * FROM t LIMIT 3")) == 3
        with pytest.raises(LimitError, match="f.gz: It unpacks to more than"):
            wb.sql("SELECT COUNT(*) FROM t")
    """)


@pytest.mark.exhaustive
def test_a_file_that_unpacks_past_the_memory(local):
    packed_table(local, "t", b"x" * 1023 + b"\n", 3500)
    capped("assert wb.sql('SELECT COUNT(*) AS n FROM t').n[0] == 3500 * 1024")


def test_a_result_past_the_limits(local):
    local.sql(f"""
        CREATE VIEW long AS SELECT a.pos FROM {pairs(100_000, 100_000)};
        CREATE VIEW broad AS SELECT concat(space(1000), pos) AS s FROM long""")
    capped(
        """
        for name, limit in [("long", "20,000,000 rows"), ("broad", "2,147,483,648 bytes")]:
            with pytest.raises(LimitError, match=f"more than {limit}"):
                wb.sql(f"SELECT * FROM {name}")
        """,
        gib=6,
    )


def test_what_cannot_fit_or_spill():
    capped(
        f"""
        for value in ["concat(space(1000), a.pos)", "concat(space(1000000), a.pos)", "collect_list(space(a.pos))"]:
            with pytest.raises(LimitError, match="out of memory"):
                wb.sql(f"SELECT {{value}} FROM {pairs(10_000, 10_000)}")
        """,
        gib=2,
    )


def test_a_sort_and_a_join_spill_to_disk(local):
    local.sql(f"CREATE VIEW t AS SELECT concat(a.pos, space(200), b.pos) AS k FROM {pairs(2000, 1000)}")
    capped(
        """
        ranked = "SELECT k, ROW_NUMBER() OVER (ORDER BY k) AS place FROM t"
        assert wb.sql(f"SELECT k FROM ({ranked}) ranked WHERE place = 2000000").k[0].split() == ["999", "999"]
        assert wb.sql("SELECT COUNT(*) AS n FROM t x JOIN t y ON x.k = y.k").n[0] == 2_000_000
        """,
    )
