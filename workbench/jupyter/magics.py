"""`%hive` and `%%hive`."""

from __future__ import annotations

import argparse
import shlex
from collections import ChainMap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from workbench.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd
    from IPython.core.interactiveshell import InteractiveShell

    from workbench.session import Session

_SHOWN_ROWS = 20
_USAGE = "%%hive [VARIABLE] [--limit ROWS]"


def register(shell: InteractiveShell, current_session: Callable[[], Session]) -> None:
    from IPython.core.magic import needs_local_scope, no_var_expand

    # IPython would otherwise paste {name} and $name into the line as raw text.
    @no_var_expand
    @needs_local_scope
    def hive(line: str, cell: str | None = None, local_ns: dict[str, Any] | None = None) -> pd.DataFrame | None:
        """Run HiveQL on the latest session. `%(name)s` binds the notebook's variable `name`.

        `top = %hive SELECT ...` gives a DataFrame.

        `%%hive [VARIABLE] [--limit ROWS]` runs the cell and shows the first 20 rows, or ROWS. VARIABLE, which may
        also be given as `-o VARIABLE`, gets all of them.
        """
        namespace = ChainMap(local_ns or {}, shell.user_ns)
        if cell is None:
            return current_session().sql(line, namespace)
        variable, limit = _cell_options(line)
        frame = current_session().sql(cell, namespace)
        if variable:
            shell.user_ns[variable] = frame
        if frame is not None and limit:
            _show(frame, limit)
        return None

    shell.register_magic_function(hive, "line_cell")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. The first line is `{_USAGE}`, and the HiveQL starts on the next.")


def _cell_options(line: str) -> tuple[str | None, int]:
    parser = _Parser(add_help=False)
    parser.add_argument("variable", nargs="?")
    parser.add_argument("-o", "--out")
    parser.add_argument("-n", "--limit", type=int, default=_SHOWN_ROWS)
    try:
        options = parser.parse_args(shlex.split(line.replace("<<", " "), comments=True))
    except UsageError:
        raise
    except ValueError as error:
        parser.error(str(error))
    variable = options.out or options.variable
    if variable and not variable.isidentifier():
        parser.error(f"{variable!r} cannot be a variable's name")
    if options.limit < 0:
        parser.error("--limit cannot be negative")
    return variable, options.limit


def _show(frame: pd.DataFrame, limit: int) -> None:
    from IPython.display import display

    from workbench.hive.table import shown_rows
    from workbench.markup import table

    first = frame.head(limit)
    count = f"{len(frame):,} row{'' if len(frame) == 1 else 's'}"
    count = f"The first {limit:,} of {count}" if len(frame) > limit else count
    html = f"{table(first.columns, shown_rows(first))}<p>{count}</p>"
    text = f"{first.to_string(index=False) if len(first) else '  '.join(first.columns)}\n{count}"
    display({"text/html": html, "text/plain": text}, raw=True)
