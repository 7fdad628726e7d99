"""Hadoop's built-in reducer `aggregate`, whose input lines are `Type:id TAB value`."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby, pairwise
from operator import itemgetter

from workbench.streaming.embedded.runs import Sorted

Batches = Iterable[list[bytes]]

_LONG_CHARACTERS = b"0123456789+-"
_DOUBLE = re.compile(rb"\s*([-+]?(?:NaN|Infinity|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?))[dDfF]?\s*")


@dataclass
class BadAggregate(Exception):
    reason: str


def aggregate(steps: Iterable[Sorted], separator: bytes) -> Iterator[bytes]:
    """One output line for each key."""
    for key, entries in groupby(_values(steps), itemgetter(0)):
        kind, colon, name = key.decode(errors="replace").partition(":")
        aggregator = _BY_LOWER_NAME.get(kind.lower()) if colon else None
        if aggregator is None:
            raise BadAggregate(
                f"The key {kind + colon + name!r} must be TYPE:ID, with one of: {', '.join(_AGGREGATORS)}."
            )
        yield name.encode() + separator + aggregator(map(itemgetter(1), entries)).encode() + b"\n"


def java_double(number: float) -> str:
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    mantissa, _, exponent = f"{Decimal(repr(number)).normalize():E}".partition("E")
    return f"{mantissa if '.' in mantissa else mantissa + '.0'}E{int(exponent)}"


def _values(steps: Iterable[Sorted]) -> Iterator[tuple[bytes, list[bytes]]]:
    for step in steps:
        groups = step.groups()
        keys, lines = groups.keys.arrow().to_pylist(), groups.lines.data.tobytes()
        for key, (start, end) in zip(keys, pairwise(groups.lines.offsets.tolist()), strict=True):
            yield key, lines[start + len(key) + 1 : end - 1].split(b"\n" + key + b"\t")


def _longs(values: list[bytes]) -> list[int]:
    try:
        numbers = list(map(int, values))
        if not b"".join(values).strip(_LONG_CHARACTERS) and min(numbers) >= -(2**63) and max(numbers) < 2**63:
            return numbers
    except ValueError:
        pass
    if len(values) > 1:
        return [_longs([value])[0] for value in values]
    raise BadAggregate(f"The value {values[0].decode(errors='replace')!r} is no 64-bit whole number.")


def _doubles(values: list[bytes]) -> float:
    total = 0.0
    for value, times in Counter(values).items():
        if not (match := _DOUBLE.fullmatch(value)):
            raise BadAggregate(f"The value {value.decode(errors='replace')!r} is no number.")
        total += float(match[1]) * times
    return total


def _texts(batches: Batches) -> Iterator[str]:
    return (value.decode(errors="replace") for values in batches for value in set(values))


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-be")


def _long_sum(batches: Batches) -> str:
    return str((sum(sum(_longs(values)) for values in batches) + 2**63) % 2**64 - 2**63)


def _histogram(batches: Batches) -> str:
    histogram: Counter[str] = Counter()
    for values in batches:
        for entry, times in Counter(values).items():
            value, tab, count = entry.rpartition(b"\t")
            histogram[(value if tab else entry).decode(errors="replace")] += times * (_longs([count])[0] if tab else 1)
    counts = sorted(histogram.values())
    mean = sum(counts) / len(counts)
    squares = 0.0
    for number in counts:
        squares += (number - mean) * (number - mean)
    spread = (len(counts), counts[0], counts[len(counts) // 2], counts[-1])
    return "\t".join([*map(str, spread), java_double(mean), java_double(math.sqrt(squares / len(counts)))])


_AGGREGATORS: dict[str, Callable[[Batches], str]] = {
    "LongValueSum": _long_sum,
    "LongValueMax": lambda batches: str(max(max(_longs(values)) for values in batches)),
    "LongValueMin": lambda batches: str(min(min(_longs(values)) for values in batches)),
    "DoubleValueSum": lambda batches: java_double(sum(map(_doubles, batches))),
    "StringValueMax": lambda batches: max(_texts(batches), key=_utf16),
    "StringValueMin": lambda batches: min(_texts(batches), key=_utf16),
    "UniqValueCount": lambda batches: str(len(set(_texts(batches)))),
    "ValueHistogram": _histogram,
}
_BY_LOWER_NAME = {name.lower(): aggregator for name, aggregator in _AGGREGATORS.items()}
