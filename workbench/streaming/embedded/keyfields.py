"""The `-k2,2nr` options of Hadoop's KeyFieldBased partitioner and comparator, and the bytes that they select."""

import re
from dataclasses import dataclass, replace

import numpy as np

from workbench.errors import UsageError
from workbench.streaming.embedded.buffers import Mask, Positions, Spans, find_all

_NUMBER = "([0-9]{1,9})"
_SPEC = re.compile(rf"{_NUMBER}(?:\.{_NUMBER})?([nr]*)(?:,{_NUMBER}(?:\.{_NUMBER})?([nr]*))?")


@dataclass(frozen=True)
class KeySpec:
    """Fields and bytes count from 1. An end of 0 is the end of the key, or of the field."""

    start_field: int = 1
    start_byte: int = 1
    end_field: int = 0
    end_byte: int = 0
    numeric: bool = False
    reverse: bool = False


def parse_specs(options: str) -> list[KeySpec]:
    """Words that Hadoop doesn't know, `-rn` among them, are ignored."""
    specs = []
    bare_letters = ""
    words = iter(options.split())
    for word in words:
        if word in ("-n", "-r", "-nr"):
            bare_letters += word
        elif word.startswith("-k") and (text := word[2:] or next(words, "")):
            specs.append(_parse_spec(text))
    if not specs and bare_letters:
        specs = [KeySpec()]
    defaults = {"numeric": "n" in bare_letters, "reverse": "r" in bare_letters}
    return [spec if spec.numeric or spec.reverse else replace(spec, **defaults) for spec in specs]


def _parse_spec(text: str) -> KeySpec:
    match = _SPEC.fullmatch(text)
    if match is None or int(match[1]) == 0 or int(match[2] or 1) == 0:
        raise UsageError(f"-k{text} is no key specification. The form is -kF[.C][nr][,F[.C][nr]], counting from 1.")
    letters = match[3] + (match[6] or "")
    bounds = int(match[1]), int(match[2] or 1), int(match[4] or 0), int(match[5] or 0)
    return KeySpec(*bounds, numeric="n" in letters, reverse="r" in letters)


class KeyFields:
    def __init__(self, keys: Spans, separator: bytes) -> None:
        self._keys = keys
        self._separators = find_all(keys.data, separator)
        self._field_ends: dict[int, Positions] = {}

    def select(self, spec: KeySpec) -> tuple[Spans, Mask]:
        """Each key's selected bytes, and whether the key reaches their start at all."""
        keys = self._keys
        starts = np.minimum(self._start(spec.start_field) + (spec.start_byte - 1), keys.ends)
        if not spec.end_field:
            ends = keys.ends
        elif spec.end_byte:
            ends = np.minimum(self._start(spec.end_field) + spec.end_byte, keys.ends)
        else:
            ends = self._end(spec.end_field)
        return Spans(keys.data, starts, np.maximum(starts, ends)), starts < keys.ends

    def _start(self, field: int) -> Positions:
        return self._keys.starts if field == 1 else self._end(field - 1) + 1

    def _end(self, field: int) -> Positions:
        if field not in self._field_ends:
            self._field_ends[field] = self._keys.nth(self._separators, field)
        return self._field_ends[field]
