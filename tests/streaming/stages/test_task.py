"""The task runner's parts, with no engine around them."""

import io
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.streaming.stages.task import combining, groups, pydoop, reporting, steps
from workbench.streaming.stages.task.text import KEY_END, PlainText
from workbench.streaming.stages.task.typed import TypedText

texts = st.text("ab1\t\n\r~|\\%!é\udce9", max_size=3)
atoms = st.one_of(
    texts,
    st.integers(-2, 2),
    st.sampled_from([0.0, -0.0, 1.0, 0.5, 1e22, 10**22, float("inf"), None, True, b"a"]),
    st.decimals(-1, 1, places=1),
    st.fractions(0, 1, max_denominator=3),
)
keys = st.recursive(
    atoms, lambda inner: st.lists(inner, max_size=2).map(tuple) | st.frozensets(inner, max_size=2), max_leaves=4
)
values = keys | st.lists(keys, max_size=2) | st.dictionaries(st.integers(), keys, max_size=2)
uniform = st.sampled_from([texts, st.integers(0, 3), st.tuples(st.text("ab", max_size=1), st.integers(0, 1)), keys])
batches = st.tuples(uniform, uniform | st.just(values)).flatmap(
    lambda kinds: st.lists(st.tuples(*kinds), min_size=1, max_size=6)
)


def shuffled_and_grouped(data, codec, chunk_bytes):
    lines = sorted(data.splitlines(keepends=True), key=lambda line: line.partition(KEY_END.encode())[0])
    chunks = steps.chunks(io.BytesIO(b"".join(lines)), chunk_bytes)
    return [pair for batch in groups.grouped(chunks, codec) for pair in zip(*batch, strict=True)]


@settings(max_examples=300)
@given(st.lists(batches, min_size=1, max_size=3), st.sampled_from([1, 40, 10_000]))
def test_the_shuffle_groups_as_a_dict_does(batches, chunk_bytes):
    expected = defaultdict(list)
    for key, value in (pair for batch in batches for pair in batch):
        expected[key].append(value)
    data = b"".join(TypedText().encode(tuple(map(list, zip(*batch, strict=True)))) for batch in batches)
    found = shuffled_and_grouped(data, TypedText(), chunk_bytes)
    assert len(found) == len(expected)
    assert dict(found) == expected
    assert all(list(map(type, group)) == list(map(type, expected[key])) for key, group in found)
    given_types = {(key, type(key)) for batch in batches for key, _ in batch}
    assert all((key, type(key)) in given_types for key, _ in found)


def test_a_key_with_too_many_values_for_memory_reads_the_same(monkeypatch):
    monkeypatch.setattr(groups, "VALUES_IN_MEMORY", 10)
    data = TypedText().encode((["a"] * 100 + ["b"], list(range(101))))
    (_, spilled), (_, last) = shuffled_and_grouped(data, TypedText(), 64)
    assert isinstance(spilled, groups.SpilledValues)
    assert (len(spilled), sum(spilled), max(spilled), spilled[-1], spilled[3:5], last) == (
        100,
        4950,
        99,
        99,
        [3, 4],
        [100],
    )
    assert (next(spilled), next(spilled), len(spilled), list(spilled)) == (0, 1, 98, list(range(2, 100)))


@pytest.mark.parametrize("bound", ["VALUES_IN_MEMORY", "BYTES_IN_MEMORY"])
def test_values_on_disk_are_written_as_their_list_would_be(monkeypatch, bound):
    def reducer(key, values):
        return key, (type(values).__name__, values, f"{values}", values == numbers)

    monkeypatch.setattr(groups, bound, 10)
    numbers = list(range(30_000))
    data = TypedText().encode((["a"] * len(numbers), numbers))
    written = b"".join(steps.ReduceStep(reducer, TypedText(), PlainText())(io.BytesIO(data)))
    assert written.decode() == f"a\tSpilledValues\t{numbers}\t{numbers}\tTrue\n"


def test_a_pydoop_writer_keeps_many_pairs_on_disk_and_each_as_it_was(monkeypatch):
    class Box:
        pass

    monkeypatch.setattr(pydoop, "_PAIRS_HELD", 10)
    writer, box = pydoop.Writer("group", final=False), Box()
    for box.number in range(25):
        writer.emit("key", box)
    assert [value.number for _, value in writer.take()] == list(range(25))
    assert not list(writer.take())


def test_an_endless_mapper_is_written_as_it_goes():
    def mapper(line):
        while True:
            yield line, 1

    assert next(steps.MapStep(mapper, PlainText())(io.BytesIO(b"a\n"))).startswith(b"a\t1\na\t1\n")


def test_a_counter_that_hadoop_would_drop_is_refused():
    with pytest.raises(ValueError, match="comma"):
        reporting.count("rows", "bad, skipped")


@pytest.mark.parametrize("combiner", [sum, lambda values: (sum(values), len(values))])
def test_a_combiner_that_saves_nothing_is_dropped_unless_it_changes_values(monkeypatch, combiner):
    monkeypatch.setattr(combining, "PAIRS_HELD", 40)
    calls = []

    def counted(key, values):
        calls.append(key)
        return key, combiner(values)

    batches = iter([([key], [1]) for key in range(100)])
    pairs = [pair for batch in combining.combined(counted, batches) for pair in zip(*batch, strict=True)]
    assert sorted(pairs) == [(key, combiner([1])) for key in range(100)]
    assert (len(calls) == 1) == (combiner is sum)
