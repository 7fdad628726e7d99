"""What a check tells the learner."""

from dataclasses import dataclass
from types import FunctionType
from typing import Literal

from workbench import markup

_LOOKS = {"right": ("✓ Right.", "#2e9e5b"), "wrong": ("✗ Not yet.", "#d9622b"), "untried": ("○ Not tried.", "#888")}


class Wrong(Exception):
    """Says what is wrong with an answer."""


class Untried(Exception):
    """The exercise still has its gap."""


@dataclass(frozen=True, repr=False)
class Verdict:
    """Shown and never raised, so that Run All goes past an unfinished exercise."""

    state: Literal["right", "wrong", "untried"]
    message: str

    def __bool__(self) -> bool:
        return self.state == "right"

    def __repr__(self) -> str:
        return f"{_LOOKS[self.state][0]} {self.message}"

    def _repr_html_(self) -> str:
        heading, colour = _LOOKS[self.state]
        style = f"border-left:4px solid {colour};padding:.4em .8em;white-space:pre-wrap"
        return f'<div style="{style}"><b>{heading}</b> {markup.text(self.message)}</div>'


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Wrong(problem)


def filled(*parts: object) -> None:
    """Starters mark their gaps with `...`, in a value, a text or a function's body."""
    for part in parts:
        if part is ... or (isinstance(part, str) and "..." in part):
            raise Untried
        if isinstance(part, FunctionType):
            filled(*(constant for constant in part.__code__.co_consts if not isinstance(constant, str)))
        elif isinstance(part, tuple | dict):
            filled(*(part.values() if isinstance(part, dict) else part))
