"""Hadoop's KeyFieldBasedComparator, as a rewriting of keys into ones that sort the same way byte by byte.

No rewritten field is a prefix of another, so fields can be joined, and inverting one's bits reverses its order.
"""

from dataclasses import dataclass

import numpy as np

from workbench.errors import UnsupportedError
from workbench.streaming.embedded.buffers import Bytes, Mask, Positions, Spans, Strings
from workbench.streaming.embedded.keyfields import KeyFields, KeySpec

_ZERO, _MINUS, _POINT = b"0-."
_SIGN = 0x80
_MOST_DIGITS = 125
_HAS_FRACTION = 0xFF


@dataclass(frozen=True)
class KeyFieldComparator:
    specs: list[KeySpec]
    separator: bytes

    def sort_keys(self, keys: Spans) -> Spans:
        fields = KeyFields(keys, self.separator)
        columns: list[Strings] = []
        for spec in self.specs:
            field, present = fields.select(spec)
            pieces = _number(field, present) if spec.numeric else _text(field, present)
            columns += [Strings(~piece.data, piece.offsets) for piece in pieces] if spec.reverse else pieces
        return Strings.join(*columns).spans


def _text(field: Spans, present: Mask) -> list[Strings]:
    """The field, then 1; or just 0 if it is missing. Bytes that low are moved out of their way."""
    text = field.packed()
    if text.contents.min(initial=3) < 3:
        text = text.replace(b"\2", b"\2\4").replace(b"\1", b"\2\3").replace(b"\0", b"\2\2")
    return [text, Strings.from_rows(present)]


def _number(field: Spans, present: Mask) -> list[Strings]:
    """Sign and count of digits, the digits, one byte for what follows them, and the fraction.

    Hadoop parses no number. It skips zeros, compares digits up to the first other character, and settles
    a draw by that character, or by the field's first if there is none: `01 < 1`, `1e3 < 2` and `0 < abc < 1`.
    """
    first = field.data.take(field.starts, mode="clip")
    text = field.packed()
    data, starts, ends = text.data, text.offsets[:-1], text.offsets[1:]
    others = np.flatnonzero(text.contents - _ZERO > 9)
    negative = (first == _MINUS) & (starts < ends)
    digit_starts = _after_zeros(data, starts + negative, ends)
    digits = Spans(data, digit_starts, Spans(data, digit_starts, ends).nth(others, 1))
    count = digits.lengths
    if count.max() > _MOST_DIGITS:
        raise UnsupportedError(f"The embedded engine sorts numbers of up to {_MOST_DIGITS} digits.")

    follower = first
    fraction = None
    if len(others):
        follower = np.where(digits.ends < ends, data.take(digits.ends, mode="clip"), first)
        pointed = (follower == _POINT) & (digits.ends < ends)
        follower = np.where(pointed, np.where(first == _POINT, _ZERO, first), follower).astype(np.uint8)
        fraction = _fraction(Spans(data, np.where(pointed, digits.ends + 1, ends), ends), others)
    # Java's bytes are signed.
    tail = np.minimum(follower ^ _SIGN, _HAS_FRACTION - 1)
    fractional = np.zeros_like(present) if fraction is None else fraction.spans.lengths > 0
    tail[fractional] = _HAS_FRACTION
    minus_zero = negative & (count == 0) & ~fractional
    tail[minus_zero | ~present] = _ZERO ^ _SIGN
    negative &= ~minus_zero

    head = (count.astype(np.uint8) + _SIGN) * present
    plain = len(text.contents) == count.sum()
    pieces = [Strings.from_rows(head), text if plain else digits.packed(), Strings.from_rows(tail)]
    if fraction is not None:
        terminators = np.append(0, np.cumsum(fractional))
        pieces += [fraction, Strings(np.zeros(terminators[-1], np.uint8), terminators)]
    return [_inverted(piece, negative) for piece in pieces] if negative.any() else pieces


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


def _inverted(strings: Strings, rows: Mask) -> Strings:
    flips = np.repeat(rows * np.uint8(0xFF), strings.spans.lengths)
    return Strings(strings.contents ^ flips, strings.offsets)
