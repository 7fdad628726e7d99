"""Hadoop's KeyFieldBasedComparator, as a rewriting of keys into ones that sort the same way byte by byte.

No rewritten field is a prefix of another, so fields can be joined, and inverting one's bits reverses its order.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np

from workbench.streaming.embedded.buffers import WORD, Bytes, Mask, Positions, Spans, Strings, Words, words_around
from workbench.streaming.embedded.keyfields import KeyFields, KeySpec
from workbench.streaming.embedded.sorting import sort_keys

Column = Strings | Words

_ZERO, _ONE, _MINUS, _POINT = b"01-."
_SIGNED = 0x80
_HAS_FRACTION = 0xFF
_POSITIVE = 1 << 63
_MOST_DIGITS = 2 * WORD
_LONG = 10**_MOST_DIGITS

_EACH_BYTE = 0x0101010101010101
_TRAILING_BYTES = np.array([(1 << 64) - (1 << 8 * (WORD - count)) for count in range(WORD + 1)], "<u8")


@dataclass(frozen=True)
class KeyFieldComparator:
    specs: list[KeySpec]
    separator: bytes

    def sort_keys(self, keys: Spans) -> Spans:
        fields = KeyFields(keys, self.separator)
        columns: list[Column] = []
        for spec in self.specs:
            field, present = fields.select(spec)
            pieces = _number(field, present, self.separator) if spec.numeric else _text(field, present)
            columns += map(_inverted, pieces) if spec.reverse else pieces
        if all(isinstance(column, np.ndarray) for column in columns):
            return _strings(np.stack(cast(list[Words], columns), axis=1)).spans
        return Strings.join(*map(_strings, columns)).spans


def _text(field: Spans, present: Mask) -> list[Column]:
    """The field, then 1; or just 0 if it is missing. Bytes that low are moved out of their way."""
    text = field.packed()
    if text.contents.min(initial=3) < 3:
        text = text.replace(b"\2", b"\2\4").replace(b"\1", b"\2\3").replace(b"\0", b"\2\2")
    return [text, Strings.from_rows(present)]


def _number(field: Spans, present: Mask, separator: bytes) -> list[Column]:
    """One word for the sign, the whole part and what follows it; then any overlong whole part, and the fraction.

    Hadoop parses no number. It skips zeros, compares digits up to the first other character, and settles
    a draw by that character, or by the field's first if there is none: `01 < 1`, `1e3 < 2` and `0 < abc < 1`.
    """
    whole, only_digits = _whole_numbers(field)
    if only_digits and field.lengths.all():
        return [_head(whole, _tail(_lead(field.data.take(field.starts))))]
    # The general rule is slower, and such fields (half stars, prices) mostly repeat.
    order, heads = sort_keys(field)
    distinct = np.empty_like(order)
    distinct[order] = np.cumsum(heads) - 1
    head, pieces = _any_numbers(field.take(order[heads]), separator)
    return [head.take(distinct) * present, *(piece.take(distinct) for piece in pieces)]


def _any_numbers(text: Strings, separator: bytes) -> tuple[Words, list[Strings]]:
    data, starts, ends = text.data, text.offsets[:-1], text.offsets[1:]
    # For an empty field Hadoop looks at the separator after it.
    terminated = np.append(text.contents, np.frombuffer(separator, np.uint8))
    first = terminated.take(np.where(starts < ends, starts, -1))
    lead = _lead(first)
    others = np.flatnonzero(text.contents - _ZERO > 9)
    negative = (first == _MINUS) & (starts < ends)
    digit_starts = _after_zeros(data, starts + negative, ends)
    digits = Spans(data, digit_starts, Spans(data, digit_starts, ends).nth(others, 1))
    overlong = digits.lengths > _MOST_DIGITS
    whole = np.where(overlong, (digits.lengths + _LONG).view(np.uint64), _whole_numbers(digits)[0])

    followed = digits.ends < ends
    follower = np.where(followed, terminated.take(digits.ends), lead)
    pointed = followed & (follower == _POINT)
    follower[pointed] = np.where(first == _POINT, np.uint8(_ZERO), lead)[pointed]
    fraction = _fraction(Spans(data, np.where(pointed, digits.ends + 1, ends), ends), others)
    fractional = fraction.spans.lengths > 0
    minus_zero = negative & (whole == 0) & ~fractional
    follower[minus_zero] = _ZERO
    negative &= ~minus_zero

    head = _head(whole, np.where(fractional, np.uint8(_HAS_FRACTION), _tail(follower)))
    pieces = []
    if overlong.any():
        pieces.append(Spans(data, np.where(overlong, digits.starts, digits.ends), digits.ends).packed())
    if fractional.any():
        pieces += [fraction, Strings(np.zeros(len(text), np.uint8), np.append(0, np.cumsum(fractional)))]
    if negative.any():
        pieces = [_inverted_rows(piece, negative) for piece in pieces]
    return np.where(negative, ~head, head), pieces


def _lead(first: Bytes) -> Bytes:
    """Equal numbers differ in their first digit only if one has a leading zero, so 2 to 9 may as well be 1."""
    return np.where(first - _ZERO > 9, first, np.minimum(first, _ONE))


def _head(whole: Words, tail: Bytes) -> Words:
    return cast(Words, whole << 8 | tail | _POSITIVE)


def _tail(characters: Bytes) -> Bytes:
    """In the order of Java's bytes, which are signed."""
    return np.minimum(characters ^ _SIGNED, _HAS_FRACTION - 1)


def _whole_numbers(digits: Spans) -> tuple[Words, bool]:
    """The value of each span's last 16 digits, eight at a time; and whether all spans are 16 digits at most."""
    _, word_before = words_around(digits.data)
    lengths = digits.lengths
    longest = int(lengths.max())
    valid = longest <= _MOST_DIGITS
    values = np.zeros(len(digits), np.uint64)
    for done in range(0, min(longest, _MOST_DIGITS), WORD):
        words = word_before[np.maximum(digits.ends - done, 0)]
        words ^= _ZERO * _EACH_BYTE
        words &= _TRAILING_BYTES.take(lengths - done, mode="clip")
        valid = valid and not np.bitwise_or.reduce(words | words + 6 * _EACH_BYTE) & 0xF0 * _EACH_BYTE
        for bits, scale, mask in ((8, 10, 0x00FF00FF00FF00FF), (16, 100, 0x0000FFFF0000FFFF), (32, 10_000, 0xFFFFFFFF)):
            words *= (scale << bits) + 1
            words >>= bits
            words &= mask
        values += words * 10**done
    return values, valid


def _after_zeros(data: Bytes, starts: Positions, ends: Positions) -> Positions:
    if not len(data) or not (data.take(starts, mode="clip") == _ZERO).any():
        return starts
    return Spans(data, starts, ends).nth(np.flatnonzero(data != _ZERO), 1)


def _fraction(rest: Spans, others: Positions) -> Strings:
    """What follows the point. Trailing zeros count only if text follows them, and text sorts below any digit."""
    significant = np.append(-1, np.flatnonzero(rest.data != _ZERO))
    trimmed = np.maximum(significant[significant.searchsorted(rest.ends) - 1] + 1, rest.starts)
    ends = np.where(rest.nth(others, 1) < rest.ends, rest.ends, trimmed)
    fraction = Spans(rest.data, rest.starts, ends).packed()
    return Strings(np.where(fraction.data - _ZERO > 9, np.uint8(1), fraction.data), fraction.offsets)


def _strings(column: Column) -> Strings:
    return column if isinstance(column, Strings) else Strings.from_rows(column.astype(">u8"))


def _inverted(column: Column) -> Column:
    return Strings(~column.data, column.offsets) if isinstance(column, Strings) else ~column


def _inverted_rows(strings: Strings, rows: Mask) -> Strings:
    flips = np.repeat(rows * np.uint8(0xFF), strings.spans.lengths)
    return Strings(strings.contents ^ flips, strings.offsets)
