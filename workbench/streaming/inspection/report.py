"""What `wb.check_job` found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from workbench.markup import text
from workbench.streaming.display import clipped, counted
from workbench.streaming.styles import styled

Kind = Literal["splits", "order", "last key", "reducers", "combiner", "combiner keys", "chance"]
_SHOWN_LINES = 12


@dataclass(frozen=True, repr=False)
class Problem:
    kind: Kind
    finding: str
    advice: str
    example: Mapping[str, Sequence[str]]
    """Lines under headings: what the job was given, and then the answers that should have agreed."""

    def __repr__(self) -> str:
        lines = [self.finding]
        for heading, shown in self._shortened().items():
            lines += [f"  {heading}:", *(f"    {line}" for line in shown)]
        return "\n".join([*lines, f"  {self.advice}"])

    def html(self) -> str:
        panels = "".join(
            f'<div><div class="wb-note">{text(heading)}</div><pre>{text(chr(10).join(lines))}</pre></div>'
            for heading, lines in self._shortened().items()
        )
        return (
            f'<div class="wb-problem"><b>{text(self.finding)}</b>'
            f'<div class="wb-panels">{panels}</div>{text(self.advice)}</div>'
        )

    def _shortened(self) -> dict[str, list[str]]:
        return {
            heading: [clipped(line, 120) for line in lines[:_SHOWN_LINES] or ["(nothing)"]]
            + [f"(and {len(lines) - _SHOWN_LINES:,} more)"] * (len(lines) > _SHOWN_LINES)
            for heading, lines in self.example.items()
        }


@dataclass(frozen=True, repr=False)
class CheckReport:
    """True when no problem was found."""

    problems: list[Problem]
    notes: list[str]
    """What the sample could not show, and what the job's own settings make harmless."""
    lines: int
    """In the sample."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n\n".join([self._verdict(), *map(repr, self.problems), *self.notes])

    def _repr_html_(self) -> str:
        notes = "".join(f'<div class="wb-note">{text(note)}</div>' for note in self.notes)
        return styled(f"<div>{self._verdict()}</div>{''.join(problem.html() for problem in self.problems)}{notes}")

    def _verdict(self) -> str:
        sample = f"a sample of {counted(self.lines, 'line')}"
        if self.problems:
            return f"✗ {counted(len(self.problems), 'problem')} on {sample}."
        return f"✓ The job is sound on {sample}: it gave one answer, whichever way it was run."
