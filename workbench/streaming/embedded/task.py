"""One map or reduce task's surroundings, which its commands share."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from workbench.streaming.embedded.reporter import Reporter
from workbench.streaming.embedded.warm import WarmStarts
from workbench.streaming.engine import Stage, TaskFailure


class Cancelled(Exception):
    """Another task failed, or the user interrupted."""


@dataclass
class Gauge:
    """How far a task is. A pipe can take a whole split at once, so what the command has read counts too."""

    supplied: float = 0
    """The share of the task's input that has been made ready."""
    consumed: float = 1
    """The share of that which the command has read."""

    def supply(self, share: float) -> None:
        self.supplied = share

    @property
    def fraction(self) -> float:
        return min(self.supplied * self.consumed, 0.99)


@dataclass(frozen=True, kw_only=True)
class Task:
    id: str
    input_file: str | None
    folder: Path
    env: Mapping[str, str]
    search_path: str
    """Where a command's first word is looked up. `-cmdenv PATH` doesn't change that."""
    reporter: Reporter
    cancelled: threading.Event
    gauge: Gauge = field(default_factory=Gauge)
    warm: WarmStarts | None = None
    timeout: float = 0
    """Seconds without input, output or a report after which the task fails; 0 for no limit."""
    check_exit_code: bool = True

    def failure(self, stage: Stage, diagnostics: str, exit_code: int | None = None) -> TaskFailure:
        return TaskFailure(
            stage=stage,
            task=self.id,
            input_file=self.input_file,
            stderr=self.reporter.log(),
            exit_code=exit_code,
            diagnostics=diagnostics,
        )

    def check_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled
