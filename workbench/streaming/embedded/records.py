"""Lines of text as keys and values, and back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from workbench.streaming.embedded.buffers import Spans, Strings, find_all

LF, CR = b"\n\r"


@dataclass(frozen=True)
class KeyRule:
    """The key is what comes before a line's Nth separator. With no separator it's the line, and there is no value."""

    separator: bytes | None
    fields: int = 1


@dataclass(frozen=True)
class Layout:
    """How a record is written as a line. With no separator, only its key is."""

    separator: bytes | None
    no_value: bytes = b""
    """What follows the key of a record that has no value."""


@dataclass(frozen=True)
class Records:
    keys: Spans
    values: Spans | None

    def __len__(self) -> int:
        return len(self.keys)

    def lines(self, layout: Layout) -> Strings:
        if layout.separator is None:
            return Strings.join(self.keys.packed(), b"\n")
        if self.values is None:
            return Strings.join(self.keys.packed(), layout.no_value + b"\n")
        return Strings.join(self.keys.packed(), layout.separator, self.values.packed(), b"\n")


def with_line_feeds(block: bytes) -> bytes:
    """CRLF and a lone CR end a line too."""
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def whole_lines(block: bytes) -> int:
    """How much of `block` is whole lines. A CR at the very end may be half of a CRLF."""
    last_feed = block.rfind(b"\n")
    return max(last_feed, block.rfind(b"\r", last_feed + 1, -1)) + 1


def count_lines(block: bytes | memoryview) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == LF))


def split_records(lines: Spans, rule: KeyRule) -> Records:
    if rule.separator is None:
        return Records(lines, None)
    key_ends = lines.nth(find_all(lines.data, rule.separator), rule.fields)
    value_starts = np.minimum(key_ends + len(rule.separator), lines.ends)
    return Records(Spans(lines.data, lines.starts, key_ends), Spans(lines.data, value_starts, lines.ends))


def rewrite(block: bytes, rule: KeyRule, layout: Layout) -> tuple[Spans, Strings]:
    """The keys of a command's LF-ended lines, and those records as the next reader gets them."""
    data = np.frombuffer(block, np.uint8)
    feeds = np.flatnonzero(data == LF)
    offsets = np.empty(len(feeds) + 1, np.int64)
    offsets[0] = 0
    np.add(feeds, 1, out=offsets[1:])
    printed, lines = Strings(data, offsets), Spans(data, offsets[:-1], feeds)
    if rule.separator is None:
        unchanged = layout.separator is None or not layout.no_value
        return lines, printed if unchanged else Records(lines, None).lines(layout)
    if rule.separator != layout.separator:
        records = split_records(lines, rule)
        return records.keys, records.lines(layout)
    keys = Spans(data, lines.starts, lines.nth(find_all(data, rule.separator), rule.fields))
    bare = keys.ends == feeds
    if not bare.any():
        return keys, printed
    if bare.all():
        padded = np.frombuffer(block.replace(b"\n", rule.separator + b"\n"), np.uint8)
    else:
        places = np.repeat(feeds[bare], len(rule.separator))
        padded = np.insert(data, places, np.resize(np.frombuffer(rule.separator, np.uint8), len(places)))
    return keys, Strings(padded, offsets + len(rule.separator) * np.append(0, np.cumsum(bare)))
