"""Telling the user which record a function failed on."""

import reprlib
import traceback

PAST_A_LIMIT = "The job is past the limit"
"""Starts a task's last line, for its failure to be a `LimitError`."""

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 300
_short.maxlist = _short.maxtuple = 8
brief = _short.repr


class Misuse(Exception):
    """A stage broke one of our rules. The message says it all, so no traceback is shown."""


class RecordFailure(Exception):
    """Says what a stage was given when it raised `__cause__`."""


def explain(error: BaseException) -> str:
    """The user's own traceback, and then the record."""
    if isinstance(error, RecordFailure) and error.__cause__:
        return f"{explain(error.__cause__)}\n{error}"
    if isinstance(error, Misuse):
        return str(error)
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("workbench."):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
