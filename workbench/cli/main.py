"""The entry point: lists the verbs, loads the one that is asked for, and turns errors into exit statuses."""

import gc
import importlib
import os
import signal
import sys
from typing import Any, NamedTuple, NoReturn

from workbench.errors import UsageError, WorkbenchError
from workbench.signals import exiting_on_sigterm


class Verb(NamedTuple):
    module: str
    """In this package. Has a click `command`, or `main(arguments) -> int` where the spelling is another tool's."""
    summary: str


VERBS = {
    "report": Verb("report", "Run a notebook, or a batch of them, and write an HTML report."),
    "lab": Verb("lab", "Open JupyterLab on the welcome notebook."),
    "init": Verb("init", "Copy the notebooks into a folder, never over your edits."),
    "load": Verb("load", "Load a MovieLens release."),
    "load-table": Verb("load_table", "Load a CSV, TSV or Parquet file as a table."),
    "fs": Verb("fs", "Work with files, as `hdfs dfs` does."),
    "stream": Verb("stream", "Run a job, as `hadoop jar hadoop-streaming.jar` does."),
    "script": Verb("script", "Run a module, as `pydoop script` does."),
    "sql": Verb("sql", "Run HiveQL, as `beeline` does."),
    "cluster": Verb("cluster", "Start, stop and inspect the bundled Hadoop and Hive."),
    "doctor": Verb("doctor", "Test each service of a profile and name the fix."),
    "clean": Verb("clean", "Remove the scratch space of sessions that died."),
}
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""Imports make many objects and no garbage."""


def main() -> NoReturn:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        with exiting_on_sigterm():
            status = _run(_take_profile(sys.argv[1:]))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except (WorkbenchError, OSError) as error:
        print(f"workbench: {error}", file=sys.stderr)
        status = getattr(error, "exit_status", 1)
    gc.freeze()  # Spares a last search of every library's objects for garbage.
    sys.exit(status)


def _take_profile(arguments: list[str]) -> list[str]:
    """Move `--profile NAME` into the environment, where `connect` and child processes find it."""
    rest = []
    words = iter(arguments)
    for word in words:
        option, equals, value = word.partition("=")
        if option != "--profile":
            rest.append(word)
        elif name := value if equals else next(words, ""):
            os.environ["WORKBENCH_PROFILE"] = os.environ["WORKBENCH_REQUIRED_PROFILE"] = name
        else:
            raise UsageError("--profile needs a name, such as `local` or `cluster`.")
    return rest


def _run(arguments: list[str]) -> int:
    name, *rest = arguments or ["--help"]
    if name in ("--help", "-h", "help"):
        print(_usage())
        return 0
    if name == "--version":
        from importlib.metadata import version

        print(version("hadoop-workbench"))
        return 0
    if name not in VERBS:
        print(f"workbench: there is no command {name!r}.\n\n{_usage()}", file=sys.stderr)
        return 2
    module = importlib.import_module(f"workbench.cli.{VERBS[name].module}")
    if hasattr(module, "command"):
        return _run_click(module.command, name, rest)
    return int(module.main(rest))


def _run_click(command: Any, name: str, arguments: list[str]) -> int:
    """Not through `command.main`, which gives an interrupt and a closed pipe the status of a failure."""
    import click

    try:
        with command.make_context(f"workbench {name}", arguments, help_option_names=["--help", "-h"]) as context:
            return int(command.invoke(context) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.exceptions.Exit as ending:
        return ending.exit_code


def _usage() -> str:
    verbs = "\n".join(f"  {name:<12}{verb.summary}" for name, verb in VERBS.items())
    return (
        f"Usage: workbench [--profile NAME] COMMAND [ARGUMENTS]\n\nCommands:\n{verbs}\n\n"
        "--profile is `local` (embedded), `cluster` (bundled) or a name from workbench.toml.\n"
        "`workbench COMMAND --help` says more."
    )
