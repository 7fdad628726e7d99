"""A stable sort of byte strings, eight bytes at a time, on NumPy's vectorised integer sort."""

import numpy as np
import pyarrow.compute as pc

from workbench.streaming.embedded.buffers import WORD, Mask, Positions, Spans, Words, words_around

_LEADING_BYTES = np.array([(1 << 8 * count) - 1 for count in range(WORD + 1)], "<u8")
_DEEPEST = 8 * WORD
"""Keys that agree this far are left to a comparison sort, so that long ones don't cost a pass for each word."""


def sort_keys(keys: Spans) -> tuple[Positions, Mask]:
    """The rows in unsigned byte order, and for each place in that order whether a new key starts there."""
    word_at, _ = words_around(keys.data)
    lengths = keys.lengths
    shortest, longest = lengths.min(), lengths.max()
    may_look_padded = shortest < longest and not keys.data.all()

    ties = _Ties(len(keys))
    for depth in range(0, _DEEPEST, WORD):
        words = word_at[depth:][ties.of(keys.starts)]
        if shortest < depth + WORD:
            words &= _LEADING_BYTES.take(ties.of(lengths) - depth, mode="clip")
        ties.break_by(words.byteswap(inplace=True))
        if may_look_padded:
            ties.break_by(np.minimum(ties.of(lengths), depth + WORD).view(np.uint64))
        if longest <= depth + WORD or not ties.keep(lengths, depth + WORD):
            return ties.order, ties.heads
    ranks = pc.rank(keys.take(ties.rows).arrow(), tiebreaker="dense")
    ties.break_by(np.frombuffer(ranks.buffers()[1], np.uint64, len(ranks)))
    return ties.order, ties.heads


class _Ties:
    """An order under construction, and the stretches of it whose keys have been equal so far."""

    def __init__(self, count: int) -> None:
        self.order = self.rows = np.arange(count)
        self.heads = self._tie_heads = np.zeros(count, np.bool_)
        self.heads[0] = True
        self._places: Positions | None = None
        self._untouched = True

    def of(self, column: Positions) -> Positions:
        return column if self._untouched else column.take(self.rows)

    def break_by(self, words: Words) -> None:
        if not ((words[1:] != words[:-1]) > self._tie_heads[1:]).any():
            return
        shuffle = _stable_order(words, self._tie_heads)
        words = words.take(shuffle)
        self._tie_heads[1:] |= words[1:] != words[:-1]
        self.rows = shuffle if self._untouched else self.rows.take(shuffle)
        self._untouched = False
        if self._places is None:
            self.order = self.rows
        else:
            self.order[self._places], self.heads[self._places] = self.rows, self._tie_heads

    def keep(self, lengths: Positions, depth: int) -> bool:
        """Narrow to the ties that bytes past `depth` may still break, and say if there are any."""
        alone = self._tie_heads & np.append(self._tie_heads[1:], True)
        kept = np.flatnonzero((self.of(lengths) >= depth) > alone)
        if len(kept) < len(self.rows):
            self.rows, self._tie_heads = self.rows.take(kept), self._tie_heads.take(kept)
            self._places = kept if self._places is None else self._places.take(kept)
            self._untouched = False
        return len(kept) > 0


def _stable_order(words: Words, heads: Mask) -> Positions:
    """Sort `words` within each stretch that `heads` marks.

    Sorting values is several times faster than `argsort`, so each value carries its position in its low bits.
    What doesn't fit beside that takes further passes, least significant bits first.
    """
    position_bits = (len(words) - 1).bit_length()
    room = 64 - position_bits
    stretch_bits = (int(np.count_nonzero(heads)) - 1).bit_length()
    varying = int(np.bitwise_or.reduce(words) ^ np.bitwise_and.reduce(words))
    low, high = (varying & -varying).bit_length() - 1, varying.bit_length()
    positions = np.arange(len(words), dtype=np.uint64)
    order = None
    while True:
        width = min(high - low, room)
        last = high - low + stretch_bits <= room
        packed = words >> low
        packed &= (1 << width) - 1
        if last and stretch_bits:
            stretches = np.cumsum(heads, dtype=np.uint64)
            stretches -= 1
            stretches <<= width
            packed |= stretches
        if order is not None:
            packed = packed.take(order)
        packed <<= position_bits
        packed |= positions
        packed.sort()
        packed &= (1 << position_bits) - 1
        order = packed.view(np.int64) if order is None else order.take(packed.view(np.int64))
        if last:
            return order
        low += width
