"""What a mapper's or a reducer's process does with its standard input and output."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, ClassVar, Protocol

from workbench.streaming.stages.task import calls
from workbench.streaming.stages.task.calls import Function, Pairs
from workbench.streaming.stages.task.combining import combined
from workbench.streaming.stages.task.failure import Misuse, RecordFailure, brief
from workbench.streaming.stages.task.groups import Decoder, grouped
from workbench.streaming.stages.task.text import lines_of

_CHUNK_BYTES = 64 * 1024


class Step(ABC):
    """A stage that is ready to be pickled and run in a task."""

    imports: ClassVar = [f"{__package__}.main", f"{__package__}.pydoop"]
    """Bring in all that such a task needs, whatever its job."""

    @abstractmethod
    def __call__(self, source: BinaryIO) -> Iterator[bytes]:
        """The stage's output, in pieces."""


class Encoder(Protocol):
    def encode(self, pairs: Pairs) -> bytes: ...


@dataclass(frozen=True)
class MapStep(Step):
    mapper: Function
    writes: Encoder
    combiner: Function | None = None
    """Runs in the mapper's process, before anything is turned into text."""

    def __call__(self, source: BinaryIO) -> Iterator[bytes]:
        lines: list[str] = []

        def mapped() -> Iterator[Pairs]:
            for chunk in chunks(source):
                lines[:] = lines_of(chunk)
                yield from calls.mapped(self.mapper, lines)

        try:
            yield from map(self.writes.encode, combined(self.combiner, mapped()) if self.combiner else mapped())
        except Misuse:
            self._find_unwritable(lines)
            raise

    def _find_unwritable(self, lines: list[str]) -> None:
        """Pairs are written many at a time, so the record that gave a bad one has to be looked for."""
        for line in lines:
            try:
                for pairs in calls.mapped(self.mapper, [line]):
                    self.writes.encode(pairs)
            except Misuse as error:
                raise RecordFailure(f"The mapper was given the record {brief(line)}") from error


@dataclass(frozen=True)
class ReduceStep(Step):
    reducer: Function
    reads: Decoder
    writes: Encoder
    role: str = "reducer"

    def __call__(self, source: BinaryIO) -> Iterator[bytes]:
        for keys, groups in grouped(chunks(source), self.reads):
            for pairs in calls.reduced(self.reducer, keys, groups, self.role):
                try:
                    yield self.writes.encode(pairs)
                except Misuse:
                    self._find_unwritable(pairs)
                    raise

    def _find_unwritable(self, pairs: Pairs) -> None:
        for key, value in zip(*pairs, strict=True):
            try:
                self.writes.encode(([key], [value]))
            except Misuse as error:
                raise RecordFailure(f"The {self.role} gave the pair {brief((key, value))}") from error


def chunks(source: BinaryIO, size: int = _CHUNK_BYTES) -> Iterator[bytes]:
    """Whole lines, about `size` bytes at a time."""
    while data := source.read(size):
        yield data if data.endswith(b"\n") else data + source.readline()
