"""Comparing a job's answers, and cutting down the input on which two of them differ."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from workbench.streaming.failures import TaskError

Item = TypeVar("Item")
_FRACTION = re.compile(r"(-?\d+\.\d+(?:[eE][-+]?\d+)?|-?\d+[eE][-+]\d+)")
_TRIALS = 16


@dataclass(frozen=True)
class Answer:
    lines: list[str]
    failure: TaskError | None = None

    def agrees_with(self, other: "Answer") -> bool:
        """In all but the order of lines, and the last digit of a fraction, which follows the order of a sum."""
        if self.failure or other.failure:
            return bool(self.failure and other.failure)
        ours, theirs = self.beyond(other), other.beyond(self)
        return len(ours) == len(theirs) and all(map(_nearly_equal, ours, theirs))

    def beyond(self, other: "Answer") -> list[str]:
        """The lines that `other` lacks."""
        return sorted((Counter(self.lines) - Counter(other.lines)).elements(), key=_comparable)

    def shown(self) -> list[str]:
        if self.failure is None:
            return self.lines
        last_words = [line for line in self.failure.stderr.splitlines() if re.match(r"[\w.]+(: |$)", line)]
        return [f"The {self.failure.stage} fails.", *last_words[-1:]]


def answer_of(run: Callable[[], Sequence[Sequence[str]]]) -> Answer:
    try:
        return Answer([line for part in run() for line in part])
    except TaskError as error:
        return Answer([], error)


def _comparable(line: str) -> tuple[list[str], list[float]]:
    parts = _FRACTION.split(line)
    return parts[::2], list(map(float, parts[1::2]))


def _nearly_equal(first: str, second: str) -> bool:
    ours, theirs = _FRACTION.split(first), _FRACTION.split(second)
    return ours[::2] == theirs[::2] and all(map(_close, ours[1::2], theirs[1::2]))


def _close(first: str, second: str) -> bool:
    decimals = max(len(number.partition(".")[2]) for number in (first, second))
    rounding = 1.01 * 10.0**-decimals if decimals >= 2 else 0
    return math.isclose(float(first), float(second), rel_tol=1e-9, abs_tol=max(rounding, 1e-12))


def smallest(candidates: Sequence[list[Item]], shows_fault: Callable[[list[Item]], bool]) -> list[Item]:
    """A few items that still show a fault. The last of `candidates` is known to; the others are likely and small."""
    items = next((one for one in candidates[:-1] if one and shows_fault(one)), candidates[-1])
    size = 1
    while size < len(items) and not shows_fault(items[:size]):
        size += size // 2 + 1
    items = items[:size]
    start, width = 0, len(items) // 2
    for _ in range(_TRIALS):
        if start >= len(items):
            start, width = 0, width // 2
        if not width or len(items) == 1:
            break
        rest = items[:start] + items[start + width :]
        if rest and shows_fault(rest):
            items = rest
        else:
            start += width
    return items
