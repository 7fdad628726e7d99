"""`workbench sql`: statements from the command line, a file, standard input or a prompt."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

import workbench
from workbench.cli.common import leave_out, pairs
from workbench.errors import DataError, WorkbenchError
from workbench.hive.statements import is_complete, split
from workbench.home import home_dir

if TYPE_CHECKING:
    from workbench.hive.client import Hive

_QUIT = re.compile(r"\s*(!?quit|!?exit|!q)\s*;?\s*", re.IGNORECASE)


@click.command()
@click.option("-e", "--execute", "texts", multiple=True, help="Statements to run.")
@click.option("-f", "--file", "files", multiple=True, type=Path, help="A script to run, before any -e.")
@click.option("--hivevar", multiple=True, metavar="K=V", help="A value for ${hivevar:K} and ${K}.")
@click.option("--hiveconf", multiple=True, metavar="K=V", help="A setting, also read by ${hiveconf:K}.")
@click.option("--database", metavar="NAME", help="The database to start in.")
@click.option("--format", "output", type=click.Choice(["table", "csv", "tsv", "json"]), default="table")
@click.option("--encoding", default="utf-8", help="Of the script. Default: utf-8.")
def command(
    texts: tuple[str, ...],
    files: tuple[Path, ...],
    hivevar: tuple[str, ...],
    hiveconf: tuple[str, ...],
    database: str | None,
    output: str,
    encoding: str,
) -> None:
    """Run HiveQL and print each result. With no -e or -f, read standard input, or open a prompt at a terminal."""
    scripts = [_decoded(path.read_bytes(), encoding, str(path)) for path in files] + list(texts)
    if not scripts and not sys.stdin.isatty():
        scripts = [_decoded(sys.stdin.buffer.read(), encoding, "Standard input")]
    settings = {f"hivevar:{key}": value for key, value in pairs(hivevar, "--hivevar").items()}
    leave_out("pandas")
    with workbench.connect() as wb:
        for key, value in (pairs(hiveconf, "--hiveconf") | settings).items():
            wb.hive.set(key, value)
        if database:
            wb.use(database)
        with suppress(EOFError):
            for script in scripts:
                _run(wb.hive, script, output)
            if not scripts:
                _prompt(wb.hive, output, wb.profile.name)


def _decoded(script: bytes, encoding: str, name: str) -> str:
    try:
        return re.sub(r"\r\n?", "\n", script.decode(encoding))
    except (UnicodeError, LookupError) as error:
        raise DataError(
            f"{name} is not in the encoding {encoding} ({error}). "
            "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None


def _run(hive: Hive, script: str, output: str) -> None:
    """Raises `EOFError` at a `quit`."""
    from workbench.hive.printing import write_result

    for statement in split(script):
        if _QUIT.fullmatch(statement.text):
            raise EOFError
        if (result := hive.execute_statement(statement)) is not None:
            write_result(result, output, sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _prompt(hive: Hive, output: str, profile: str) -> None:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import FileHistory, InMemoryHistory

    history_file = home_dir() / "sql_history"
    history_file.touch(mode=0o600)
    history = FileHistory(history_file)
    # The prompt would file each line by itself; the history should bring back whole statements.
    print(f"HiveQL on profile {profile!r}. A semicolon ends a statement, Ctrl-C cancels one, and Ctrl-D leaves.")
    while True:
        try:
            recalled = InMemoryHistory(list(history.load_history_strings())[::-1])
            prompt: PromptSession[str] = PromptSession(history=recalled)
            script = prompt.prompt("hive> ")
            while not (is_complete(script) or _QUIT.fullmatch(script)):
                script += "\n" + prompt.prompt("    > ")
            if script.strip() and not _QUIT.fullmatch(script):
                history.store_string(script)
            _run(hive, script, output)
        except KeyboardInterrupt:
            print("Cancelled.", file=sys.stderr)
        except (WorkbenchError, OSError) as error:
            print(error, file=sys.stderr)
