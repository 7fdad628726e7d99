"""`workbench report`: run a notebook or a batch file."""

import argparse
import dataclasses
import os
import sys
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from workbench.errors import UsageError
from workbench.reporting import kinds
from workbench.reporting.notebooks import Notebook, find_notebook, read_notebook, shipped_notebooks
from workbench.reporting.run import NOTEBOOK, Outcome, Run, run_all


def main(arguments: list[str]) -> int:
    values, rest = _take_parameters(arguments)
    parser = _parser()
    options = parser.parse_args(rest)
    is_batch = (options.notebook or "").lower().endswith((".yaml", ".yml"))
    if options.list:
        for name, path in shipped_notebooks().items():
            notebook = read_notebook(path)
            print(f"{name:<16}{notebook.title}{' (interactive: `workbench lab`)' if notebook.interactive else ''}")
        return 0
    if options.help:
        print(_help(find_notebook(options.notebook)) if options.notebook and not is_batch else parser.format_help())
        return 0
    if not options.notebook:
        parser.error("name a notebook or a batch file; --list shows the shipped notebooks")
    # jsonschema, under nbformat, would spend most of a second on building a grammar that no notebook needs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    return _run_batch(options, values) if is_batch else _run_notebook(options, values)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "workbench report",
        description="Run a notebook with papermill, and write index.html, notebook.ipynb, run.json and its tables.",
        add_help=False,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("notebook", nargs="?", metavar="NOTEBOOK", help="a path, a shipped notebook's name, or a batch's .yaml file")
    add("-p", nargs=2, metavar=("NAME", "VALUE"), help="set a parameter; may be repeated")
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: reports/NAME, or beside a batch file)")
    add("--timeout", type=_typed(kinds.DURATION), metavar="TIME", help="stop a run after 90s, 15m, 2h, ...")
    add("--jobs", "-j", type=_typed(kinds.COUNT), metavar="N", help="how many runs of a batch go at once")
    add("--list", action="store_true", help="list the shipped notebooks")
    add("--help", "-h", action="store_true", help="show this, or the parameters of NOTEBOOK")
    return parser


def _typed(kind: kinds.Kind) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return kind.convert(text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"takes {kind.description}, not {text!r}") from None

    return convert


def _take_parameters(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """By hand, because argparse would take a value that starts with a dash for an option."""
    values: dict[str, str] = {}
    rest = []
    words = iter(arguments)
    for word in words:
        if word not in ("-p", "--parameters"):
            rest.append(word)
            continue
        name, value = next(words, ""), next(words, None)
        if value is None or "=" in name:
            raise UsageError("-p takes a name and a value as two words, such as `-p top_n 5`.")
        if name in values:
            raise UsageError(f"-p {name} is given twice. A list is one word, such as `-p {name} a,b`.")
        values[name] = value
    return values, rest


def _help(notebook: Notebook) -> str:
    lines = [f"Usage: workbench report {notebook.name} [-p NAME VALUE]... [--out DIR]", "", notebook.title, ""]
    lines.append("Parameters:" if notebook.parameters else "It has no parameters.")
    for parameter in notebook.parameters.values():
        lines.append(f"  {parameter.name} = {parameter.default_source}  ({parameter.kind.description})")
        lines += [f"      {parameter.help}"] if parameter.help else []
    return "\n".join(lines)


def _run_notebook(options: argparse.Namespace, values: dict[str, str]) -> int:
    notebook = find_notebook(options.notebook)
    folder = (options.out or Path("reports", notebook.name)).expanduser().resolve()
    run = Run(notebook=notebook, values=notebook.checked(values), folder=folder, timeout=options.timeout)
    _check_profile()
    outcomes: list[Outcome] = []
    try:
        run_all([run], 1, outcomes.append)
    finally:
        for outcome in outcomes:
            _announce(outcome)
    return int(bool(outcomes[0].error))


def _run_batch(options: argparse.Namespace, values: dict[str, str]) -> int:
    from workbench.reporting.batch import run_batch
    from workbench.reporting.batch_file import read_batch

    batch = read_batch(Path(options.notebook).expanduser(), values)
    entries = [dataclasses.replace(entry, timeout=options.timeout or entry.timeout) for entry in batch.entries]
    out = (options.out or batch.out).expanduser().resolve()
    batch = dataclasses.replace(batch, out=out, jobs=options.jobs or batch.jobs, entries=entries)
    if batch.profile:
        if (required := os.environ.get("WORKBENCH_REQUIRED_PROFILE", batch.profile)) != batch.profile:
            raise UsageError(f"{batch.path} names the profile {batch.profile!r}, but --profile says {required!r}.")
        os.environ["WORKBENCH_PROFILE"] = os.environ["WORKBENCH_REQUIRED_PROFILE"] = batch.profile
    for name in ("WORKBENCH_HOME", "WORKBENCH_CONFIG"):  # The runs start in another directory.
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().absolute())
    with chdir(batch.path.parent):
        _check_profile()
    record = run_batch(batch, _announce)
    succeeded = sum(run["status"] == "succeeded" for run in record["runs"])
    print(f"{succeeded} of {len(entries)} reports succeeded: {out / 'index.html'}")
    return int(succeeded < len(entries))


def _check_profile() -> None:
    """A profile that was asked for by name must exist, even if the notebook never connects."""
    if "WORKBENCH_REQUIRED_PROFILE" in os.environ:
        from workbench.profiles import resolve_profile

        resolve_profile()


def _announce(outcome: Outcome) -> None:
    if not outcome.error:
        stream, message = sys.stdout, f"Wrote {outcome.page} in {outcome.seconds:.1f} s"
    else:
        kept = f"\nThe partial notebook is {outcome.page.with_name(NOTEBOOK)}" if outcome.page else ""
        stream, message = sys.stderr, f"workbench: {outcome.run.notebook.name}: {outcome.error}{kept}"
    with suppress(OSError):  # A closed pipe must not end the other runs of a batch.
        print(f"{message}\n", end="", file=stream, flush=True)
