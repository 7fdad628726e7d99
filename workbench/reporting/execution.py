"""Running a notebook's cells with papermill, and saying which one failed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import nbformat
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager
from papermill.exceptions import PapermillExecutionError
from papermill.execute import raise_for_execution_errors, remove_error_markers
from papermill.parameterize import parameterize_notebook

from workbench import limits
from workbench.errors import ReportError
from workbench.reporting import secrets
from workbench.reporting.cells import without_colour
from workbench.reporting.kernel import Kernel
from workbench.reporting.notebooks import Notebook

_INJECTED = "injected-parameters"
_KERNEL_SPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}
_SECONDS_TO_START = 300


@dataclass(frozen=True)
class Failure:
    cell: int | None
    """Counted from 1 in the notebook as its author wrote it, text cells included."""
    source: str
    cause: str

    def __str__(self) -> str:
        if self.cell is None:
            return self.cause
        lines = self.source.strip().splitlines()
        excerpt = "".join(f"    {line}\n" for line in (lines if len(lines) <= 6 else [*lines[:5], "..."]))
        return f"Cell {self.cell} failed:\n{excerpt}{self.cause}"


class _Stopped(Exception):
    pass


class _Client(PapermillNotebookClient):
    """Stops a cell that prints without end before it fills our memory."""

    kernel: Kernel
    _shown = 0

    def output(self, outs: list[NotebookNode], msg: dict[str, Any], *rest: Any) -> NotebookNode | None:
        self._shown += len(str(msg["content"]))
        if self._shown <= limits.REPORT_OUTPUT_BYTES:
            return super().output(outs, msg, *rest)
        self.kernel.stop_reason = (
            f"The cells have shown over {limits.REPORT_OUTPUT_BYTES // limits.MIB} MiB, the most that a report holds. "
            "Print less, and give large tables to `wb.save`."
        )
        return None


def execute(notebook: Notebook, values: Mapping[str, Any], kernel: Kernel) -> tuple[NotebookNode, Failure | None]:
    """The notebook as far as it ran, with no secrets in it."""
    document = _prepared(notebook, values)
    failed, cause = _run_cells(document, kernel)
    failure = None
    if cause:
        failure = _failure(document, failed, cause)
        with suppress(PapermillExecutionError):
            raise_for_execution_errors(document, None)  # For its link from the top of the notebook to the cell.
    return _censored(document, notebook, values), failure


def _prepared(notebook: Notebook, values: Mapping[str, Any]) -> NotebookNode:
    try:
        document = nbformat.v4.upgrade(nbformat.v4.reads(notebook.text))
    except (nbformat.ValidationError, AttributeError, AssertionError) as error:
        raise ReportError(f"{notebook.path} is not a valid notebook: {getattr(error, 'message', error)}") from None
    document.metadata.update(kernelspec=_KERNEL_SPEC, papermill={"parameters": {}})
    # An executed notebook can be run again, and must then use the parameters that the report will list.
    document.cells = [cell for cell in remove_error_markers(document).cells if _INJECTED not in _tags(cell)]
    return parameterize_notebook(document, dict(values)) if values else document


def _run_cells(document: NotebookNode, kernel: Kernel) -> tuple[NotebookNode | None, str]:
    """The cell that failed and why, if one did."""
    current = None

    def enter(cell: NotebookNode, cell_index: int) -> None:
        nonlocal current
        current = cell
        if kernel.stop_reason:
            raise _Stopped

    progress = NotebookExecutionManager(document, progress_bar=False, autosave_cell_every=0)
    client = _Client(
        progress, kernel.manager, on_cell_execute=enter, startup_timeout=_SECONDS_TO_START, iopub_timeout=60
    )
    client.kernel = kernel
    progress.notebook_start()
    try:
        client.execute()
    except (_Stopped, DeadKernelError, RuntimeError):
        return current, kernel.stop_reason or kernel.death()
    finally:
        progress.notebook_complete()
        if client.kc:
            client.kc.stop_channels()
    if current and current.metadata.papermill["exception"]:
        return current, kernel.stop_reason or _cause(current)
    return current, kernel.stop_reason


def _cause(cell: NotebookNode) -> str:
    for output in cell.outputs:
        if output.output_type == "error":
            ended_early = output.ename == "SystemExit" and output.evalue in ("", "0")
            return "" if ended_early else without_colour(f"{output.ename}: {output.evalue}")
    return "The cell failed and gave no message."


def _failure(document: NotebookNode, failed: NotebookNode | None, cause: str) -> Failure:
    if failed is None:
        return Failure(None, "", cause)
    if not any(output.output_type == "error" for output in failed.outputs):
        failed.outputs.append(nbformat.v4.new_output("error", ename="ReportError", evalue=cause, traceback=[cause]))
    position = next(index for index, cell in enumerate(document.cells) if cell is failed)
    number = sum(_INJECTED not in _tags(cell) for cell in document.cells[: position + 1])
    return Failure(number, "" if _INJECTED in _tags(failed) else failed.source, cause)


def _censored(document: NotebookNode, notebook: Notebook, values: Mapping[str, Any]) -> NotebookNode:
    shown = document.metadata.papermill["parameters"] = secrets.public(values)
    for cell in document.cells:
        if _INJECTED in _tags(cell):
            cell.source = "\n".join(["# Parameters", *(f"{name} = {value!r}" for name, value in shown.items())])
    defaults = {name: parameter.default for name, parameter in notebook.parameters.items()}
    return secrets.without_secrets(secrets.without_secrets(document, values), defaults)


def _tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.setdefault("tags", [])
