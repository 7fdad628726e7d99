"""Splits and their records."""

import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.storage.store import FileStatus
from workbench.streaming.embedded import reading
from workbench.streaming.job import Job
from workbench.streaming.splits import Split, text_splits

BOM = b"\xef\xbb\xbf"
TEXTS = st.lists(st.sampled_from([b"a", b"bcd", b"\n", b"\r", b"\r\n", b"\xff"]), max_size=25).map(b"".join)


def splits(sizes, **conf):
    files = [
        FileStatus(path, False, size, datetime.now(UTC), "me", "us", 0o644, 1, 100) for path, size in sizes.items()
    ]
    job = Job(inputs=(), output="", conf={f"mapreduce.{name.replace('_', '.')}": str(n) for name, n in conf.items()})
    return [(split.path, split.start, split.length) for split in text_splits(job, files)]


def records(path, split, delimiter=b""):
    found = []
    for block in reading.read_blocks(path, split, delimiter, lambda fraction: None):
        lines, offsets = reading.record_spans(block, delimiter)
        found += zip(offsets.tolist(), lines.packed().arrow().to_pylist(), strict=True)
    return found


def whole_file(data):
    return [(match.start(), match[1]) for match in re.finditer(rb"(?!\Z)([^\r\n]*)(?:\r\n|\r|\n|\Z)", data)]


def test_a_small_file_gets_two_mappers():
    assert splits({"a": 25}) == [("a", 12, 13), ("a", 0, 12)]


def test_splits_end_at_blocks_but_the_last_may_be_a_tenth_longer():
    assert splits({"a": 310}) == [("a", 200, 110), ("a", 0, 100), ("a", 100, 100)]


def test_empty_and_gzipped_files_are_one_split_each():
    assert splits({"empty": 0, "a.gz": 500}) == [("a.gz", 0, 500), ("empty", 0, 0)]


def test_the_minimum_split_size_beats_the_block_size():
    assert splits({"a": 310}, job_maps=9, input_fileinputformat_split_minsize=300) == [("a", 0, 310)]


@given(TEXTS, st.integers(1, 9), st.integers(1, 9))
def test_each_record_goes_to_the_split_that_holds_the_byte_before_it(tmp_path_factory, data, size, read_size):
    path = tmp_path_factory.getbasetemp() / "split.txt"
    path.write_bytes(data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "READ_BYTES", read_size)
        for start in range(0, len(data), size):
            own = [record for record in whole_file(data) if start <= max(record[0] - 1, 0) < start + size]
            assert records(path, Split("/a", start, min(size, len(data) - start))) == own


@given(TEXTS, st.integers(1, 4))
def test_n_line_splits_hold_n_lines(tmp_path_factory, data, count):
    path = tmp_path_factory.getbasetemp() / "n-line.txt"
    path.write_bytes(data)
    lines = whole_file(data)
    found = [records(path, split) for split in reading.splits_by_lines(path, "/a", count)]
    if not data.startswith((b"\n", b"\r")) or count > 1:  # Hadoop's second split then starts at 0 as well.
        assert found == [lines[at : at + count] for at in range(0, len(lines), count)]


def test_only_the_first_bom_is_dropped(tmp_path):
    (tmp_path / "a").write_bytes(BOM + b"a\n" + BOM + b"b")
    assert records(tmp_path / "a", Split("/a", 0, 9)) == [(0, b"a"), (5, BOM + b"b")]


def test_paragraphs_as_records(tmp_path):
    (tmp_path / "a").write_bytes(b"a\nb\n\n\nc\n\nd\n")
    assert records(tmp_path / "a", Split("/a", 0, 11), b"\n\n") == [(0, b"a\nb"), (5, b"\nc"), (9, b"d\n")]
