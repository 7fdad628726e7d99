"""How a finished job is shown: in a notebook as HTML, and elsewhere as text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from workbench.errors import WorkbenchError
from workbench.markup import text
from workbench.streaming.commands import FUNCTION_BUNDLE
from workbench.streaming.engine import TASK_COUNTERS, Counters, TaskReport
from workbench.streaming.styles import styled

if TYPE_CHECKING:
    from workbench.streaming.result import JobResult

_SHOWN_ROWS, _SHOWN_TASKS, _SHOWN_COLUMNS, _CELL_LENGTH = 5, 12, 12, 80
_FLOW = {
    "MAP_INPUT_RECORDS": "read",
    "MAP_OUTPUT_RECORDS": "mapped",
    "REDUCE_INPUT_RECORDS": "shuffled",
    "REDUCE_OUTPUT_RECORDS": "written",
}


def job_text(result: JobResult) -> str:
    """All but the first rows, so that it needs no service."""
    lines = [f"{_title(result)}: {_summary(result)}", f"Output: {result.output}", _flow(result), _skew(result.tasks)]
    for group, counters in _own_counters(result).items():
        lines += (f"{group}, {name}: {value:,}" for name, value in counters.items())
    return "\n".join(filter(None, lines))


def job_html(result: JobResult) -> str:
    own = _own_counters(result)
    hadoops = {group: counters for group, counters in result.counters.items() if group not in own}
    panels = [_panel("First rows", _rows(result)), _panel("Tasks", _tasks(result.tasks))]
    if own:
        panels.append(_panel("Counters", _counters(own)))
    bundle = ""
    if any(item.name == FUNCTION_BUNDLE for item in result.job.shipped):
        bundle = f'<div class="wb-note">{FUNCTION_BUNDLE} holds the functions, for as long as the session lasts.</div>'
    return styled(
        f"<div><b>{text(_title(result))}</b>: {text(_summary(result))}</div>"
        f'<div class="wb-note">Output in <code>{text(result.output)}</code></div>'
        f'<div class="wb-note">{text(_flow(result))}</div>'
        f'<div class="wb-panels">{"".join(panels)}</div>'
        f"<details><summary>Hadoop's counters</summary>{_counters(hadoops)}</details>"
        f"<details><summary>The Hadoop command</summary><pre>{text(result.command)}</pre>{bundle}</details>"
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def clipped(value: str, length: int = _CELL_LENGTH) -> str:
    """Short, and without the surrogates that stand for bytes outside UTF-8."""
    value = value.encode(errors="backslashreplace").decode()
    return value if len(value) <= length else value[: length - 1] + "…"


def _title(result: JobResult) -> str:
    return f"Job {result.job.name or result.job_id}"


def _summary(result: JobResult) -> str:
    mappers = sum(task.stage == "map" for task in result.tasks)
    reducers = len(result.tasks) - mappers
    return f"{counted(mappers, 'mapper')} and {counted(reducers, 'reducer')} in {result.elapsed:.2f} s"


def _flow(result: JobResult) -> str:
    counters = result.counters.get(TASK_COUNTERS, {})
    steps = [f"{counters[name]:,} {verb}" for name, verb in _FLOW.items() if name in counters]
    return f"Records: {' → '.join(steps)}." if steps else ""


def _skew(tasks: Sequence[TaskReport]) -> str:
    loads = [task.input_records for task in tasks if task.stage == "reduce" and task.input_records is not None]
    if len(loads) < 2 or not any(loads):
        return ""
    share = max(loads) / sum(loads)
    return f"Skew: the busiest reducer got {share:.0%} of the records, {share * len(loads):.2f}× the mean."


def _own_counters(result: JobResult) -> dict[str, dict[str, int]]:
    return {
        group: dict(counters)
        for group, counters in result.counters.items()
        if not group.startswith("org.apache.hadoop.") and group != "Shuffle Errors"
    }


def _panel(heading: str, body: str) -> str:
    return f'<div><div class="wb-heading">{heading}</div>{body}</div>'


def _rows(result: JobResult) -> str:
    try:
        lines = result.head(_SHOWN_ROWS)
    except (OSError, WorkbenchError) as error:
        return f'<div class="wb-note">The output cannot be read: {text(error)}</div>'
    if not lines:
        return '<div class="wb-note">The output is empty.</div>'
    rows = (line.split("\t", _SHOWN_COLUMNS - 1) for line in lines)
    cells = ("".join(f"<td>{text(clipped(cell))}</td>" for cell in row) for row in rows)
    return f'<table class="wb-data">{"".join(f"<tr>{row}</tr>" for row in cells)}</table>'


def _tasks(tasks: Sequence[TaskReport]) -> str:
    slowest = sorted(tasks, key=lambda task: -task.elapsed)
    shown = [
        task for stage in ("map", "reduce") for task in [t for t in slowest if t.stage == stage][: _SHOWN_TASKS // 2]
    ]
    longest = (slowest[0].elapsed if slowest else 0) or 1
    rows = "".join(
        f"<tr><td>{task.stage} {int(task.id.rpartition('_')[2])}</td>"
        f"{_number(task.input_records)}{_number(task.output_records)}"
        f'<td class="wb-number">{task.elapsed:.2f}</td>'
        f'<td><div class="wb-bar wb-{task.stage}" style="width:{task.elapsed / longest * 6:.2f}em"></div></td></tr>'
        for task in tasks
        if task in shown
    )
    notes = [f"The slowest {len(shown)} of {len(tasks):,} tasks." if len(shown) < len(tasks) else "", _skew(tasks)]
    head = "".join(f'<th class="wb-number">{name}</th>' for name in ("records in", "out", "seconds"))
    return f"<table><tr><th></th>{head}<th></th></tr>{rows}</table>" + "".join(
        f'<div class="wb-note">{note}</div>' for note in notes if note
    )


def _counters(groups: Counters) -> str:
    rows = "".join(
        f"<tr><td>{text(_group_name(group))}</td><td>{text(name)}</td>{_number(value)}</tr>"
        for group, counters in groups.items()
        for name, value in counters.items()
    )
    return f"<table>{rows}</table>"


def _group_name(group: str) -> str:
    return group.rpartition(".")[2] if group.startswith("org.apache.hadoop.") else group


def _number(value: int | None) -> str:
    return f'<td class="wb-number">{"" if value is None else f"{value:,}"}</td>'
