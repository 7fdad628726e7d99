"""The vectorised sort, comparator, partitioners and merge, each against a plain statement of its rule."""

import random
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from workbench.errors import UsageError
from workbench.streaming.embedded import partitioning, runs, shuffle
from workbench.streaming.embedded.buffers import Strings
from workbench.streaming.embedded.comparing import KeyFieldComparator
from workbench.streaming.embedded.keyfields import KeySpec, parse_specs
from workbench.streaming.embedded.partitioning import KeyFieldPartitioner, partitions, text_hash
from workbench.streaming.embedded.records import KeyRule, Layout, rewrite
from workbench.streaming.embedded.sorting import sort_keys


def spans(items):
    return Strings(np.frombuffer(b"".join(items), np.uint8), np.cumsum([0, *map(len, items)])).spans


def ordered(items, options):
    order, _ = sort_keys(KeyFieldComparator(parse_specs(options), b"\t").sort_keys(spans(items)))
    return [items[row] for row in order]


def java_hash(units, start):
    for unit in units:
        start = (31 * start + unit) % 2**32
    return start


def signed(data):
    return memoryview(data).cast("b")


def text_of(pieces, size):
    return st.lists(st.sampled_from(pieces), max_size=size).map(b"".join)


AWKWARD_KEYS = text_of([b"\0", b"a", b"b", b"\xff", b"1234567", b"x" * 30], 6)


@given(st.lists(AWKWARD_KEYS | st.binary(max_size=20), min_size=1, max_size=60))
@example([b"a\0", b"a", b"a\0\0", b"", b"a\0b"])
@example([b"x" * 70 + b"b", b"x" * 70, b"x" * 70 + b"a", b"x" * 70 + b"b"])
def test_keys_sort_stably_as_unsigned_bytes(keys):
    order, heads = sort_keys(spans(keys))
    assert order.tolist() == sorted(range(len(keys)), key=keys.__getitem__)
    assert heads.tolist() == [True, *(a != b for a, b in pairwise(sorted(keys)))]


def test_many_keys_need_several_passes():
    generator = random.Random(1)
    keys = [generator.randbytes(1) * 8 + generator.randbytes(generator.randrange(10)) for _ in range(70_000)]
    assert [keys[row] for row in sort_keys(spans(keys))[0]] == sorted(keys)


NUMBERS = st.one_of(
    st.integers(0, 10**16).map(str),
    st.integers(-(10**25), 10**25).map(str),
    st.decimals(-1000, 1000, places=3).map(str),
)


@given(st.lists(st.tuples(NUMBERS, st.integers(0, 3)), min_size=1, max_size=30), st.booleans())
@example([("1.0", 1), ("1", 0), ("-0", 2), ("0", 1), ("-0.0", 0), ("1.00", 2), (".5", 1), ("0.50", 0)], False)
def test_numeric_fields_sort_by_value_and_ties_go_to_the_next_spec(rows, reverse):
    keys = [f"{number}\t{second}".encode() for number, second in rows]

    def by_value(key):
        number, second = key.decode().split("\t")
        return Decimal(number).copy_negate() if reverse else Decimal(number), second

    assert ordered(keys, f"-k1,1n{'r' * reverse} -k2,2") == sorted(keys, key=by_value)


@given(st.lists(text_of([*(bytes([byte]) for byte in b"0019.-+e \xff"), b"12345678"], 5), min_size=2, max_size=12))
def test_a_numbers_sort_key_does_not_depend_on_its_neighbours(fields):
    """Or else runs from different mappers would not merge."""
    comparator = KeyFieldComparator(parse_specs("-k1,1n"), b"\t")

    def sort_keys_of(keys):
        return comparator.sort_keys(spans(keys)).packed().arrow().to_pylist()

    keys = [field + b"\tx" for field in fields]
    assert sort_keys_of(keys) == [sort_keys_of([key])[0] for key in keys]


@given(st.lists(st.tuples(*[text_of([b"\0", b"\1", b"\2", b"a", b"\xff"], 3)] * 2), min_size=1, max_size=30))
def test_text_fields_sort_one_by_one(rows):
    keys = [b"\t".join((*row, b"end")) for row in rows]
    by_first = sorted(keys, key=lambda key: key.split(b"\t")[0])
    assert ordered(keys, "-k2,2r -k1,1") == sorted(by_first, key=lambda key: key.split(b"\t")[1], reverse=True)


@pytest.mark.parametrize(
    ("options", "specs"),
    [
        ("-k2,2nr", [KeySpec(2, 1, 2, 0, True, True)]),
        ("-k 1.3n,2.4", [KeySpec(1, 3, 2, 4, numeric=True)]),
        ("-n -k1r -k2", [KeySpec(1, reverse=True), KeySpec(2, numeric=True)]),
        ("-nr", [KeySpec(numeric=True, reverse=True)]),
        ("-rn", []),
    ],
)
def test_key_specifications(options, specs):
    assert parse_specs(options) == specs


@given(st.text("-k0129.,nr x", max_size=14), st.lists(text_of([b"1", b"\t", b"-", b"a", b"."], 6), min_size=1))
def test_any_options_are_refused_or_give_an_order(options, keys):
    try:
        specs = parse_specs(f"-k{options} -k1")
    except UsageError as error:
        assert "no key specification" in str(error)
        return
    assert sorted(ordered(keys, f"-k{options} -k1")) == sorted(keys)
    assert len(KeyFieldPartitioner(specs, b"\t")(spans(keys))) == len(keys)


def test_partitions_recorded_from_hadoop():
    keys = spans([b"", b"a", b"hello", "é".encode(), b"the quick brown fox"])
    assert partitions(text_hash(keys), 7).tolist() == [1, 2, 5, 0, 6]
    assert partitions(KeyFieldPartitioner(parse_specs("-k1,1"), b"\t")(keys), 7).tolist() == [0, 6, 0, 5, 4]
    assert partitions(KeyFieldPartitioner([], b"\t")(keys), 7).tolist() == [0, 6, 0, 2, 4]


@given(st.lists(st.binary(max_size=40), min_size=1), st.sampled_from([7, 1000]), st.sampled_from([0, 200]))
def test_hashes_follow_javas_recurrence(keys, window, value_length):
    lines = spans([key + bytes(value_length) for key in keys])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partitioning, "_UNITS_AT_ONCE", window)
        hashes = text_hash(replace(lines, ends=lines.ends - value_length))
    assert hashes.tolist() == [java_hash(signed(key), 1) for key in keys]


@pytest.mark.parametrize("distinct_keys", [1, 100])
def test_a_merge_step_stays_small_however_many_runs_have_long_records(monkeypatch, distinct_keys):
    monkeypatch.setattr(runs, "MOST_STEP_BYTES", 5000)
    lines = [b"%02d\t%s\n" % (number % distinct_keys, bytes(1000)) for number in range(100)]
    records = [[runs.as_printed(*rewrite(line, KeyRule(b"\t"), Layout(b"\t")))] for line in lines]
    steps = [bytes(step.lines.chunk) for step in runs.Sorter().merge(records)]
    assert b"".join(steps) == b"".join(lines)
    assert max(map(len, steps)) < 7000


@given(
    st.lists(text_of([b"a", b",", b"::", b":", b"\t", b"\xe9"], 6), min_size=1),
    st.sampled_from([b",", b"::", b"\t"]),
    st.integers(1, 3),
    st.sampled_from([b",", b"::", b"\t", b""]),
)
def test_lines_are_cut_at_the_nth_separator(lines, separator, fields, joiner):
    keys, rewritten = rewrite(b"".join(line + b"\n" for line in lines), KeyRule(separator, fields), Layout(joiner))
    pieces = [line.split(separator) for line in lines]
    records = [(separator.join(piece[:fields]), separator.join(piece[fields:])) for piece in pieces]
    assert keys.packed().arrow().to_pylist() == [key for key, _ in records]
    assert rewritten.arrow().to_pylist() == [key + joiner + value + b"\n" for key, value in records]


@given(
    st.lists(st.lists(text_of([b"a", b"b", b"ccccccccc"], 3), min_size=1, max_size=40), min_size=1, max_size=12),
    st.sampled_from([1, 3, 300]),
    st.sampled_from([1, 9000, 10**9]),
    st.sampled_from([1, 60, 10**6]),
    st.sampled_from([None, KeyFieldComparator(parse_specs("-k1.1,1.1r"), b"\t")]),
)
def test_the_shuffle_delivers_every_record_in_order(tmp_path_factory, blocks, reducers, budget, step, comparator):
    routing = shuffle.Routing(reducers, text_hash, comparator, runs.Sorter())
    expected = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shuffle, "MEMORY_BUDGET", budget)
        patch.setattr(runs, "MERGE_BYTES", step)
        patch.setattr(runs, "MOST_STEP_BYTES", 2 * step)
        patch.setattr(runs, "GROUP_BYTES", step)
        store = shuffle.Shuffle(routing.sorter, tmp_path_factory.getbasetemp())
        for task, keys in enumerate(blocks):
            lines = [b"%s\t%d.%d\n" % (key, task, number) for number, key in enumerate(keys)]
            for key, line in zip(keys, lines, strict=True):
                expected.setdefault((java_hash(signed(key), 1) & 0x7FFFFFFF) % reducers, []).append(line)
            for partition, run in routing.distribute(*rewrite(b"".join(lines), KeyRule(b"\t"), Layout(b"\t"))):
                store.add(task, partition, run)
        merged = {number: b"".join(step.lines.chunk for step in store.merged(number)) for number in list(store.sizes)}
        store.close()

    assert merged.keys() == expected.keys()
    for partition, data in merged.items():
        assert sorted(data.splitlines(keepends=True)) == sorted(expected[partition])
        keys = [line.split(b"\t")[0][: 1 if comparator else None] for line in data.splitlines()]
        assert keys == sorted(keys, reverse=comparator is not None)
