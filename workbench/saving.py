"""What a notebook hands to the report that runs it: result tables, and facts about the run."""

from __future__ import annotations

import json
import os
import re
import sys
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench import markup
from workbench.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd

REPORT_DIR_VARIABLE = "WORKBENCH_REPORT_DIR"
FACTS_FILE = ".facts.jsonl"

_ROWS_SHOWN_WHOLE = 60
_ROWS_SHOWN_OF_MORE = 10
_TABLE_NAME = re.compile(r"(?!\.)[^/\\\x00-\x1f]+")
FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NOT_A_QUANTITY = re.compile(r"(^|_)(id|year|decade|zip|code|at)$", re.IGNORECASE)


def record(kind: str, **facts: object) -> None:
    """Tell the running report, if there is one, of a `profile`, `data`, `job` or `table` that the notebook used."""
    if folder := os.environ.get(REPORT_DIR_VARIABLE):
        with Path(folder, FACTS_FILE).open("a", encoding="utf-8") as log:
            log.write(json.dumps([kind, facts], default=str) + "\n")


def save(frame: pd.DataFrame, name: str) -> None:
    """Show a result table. In a report run, also write `name.parquet` and a spreadsheet-safe `name.csv`."""
    if not isinstance(name, str) or not _TABLE_NAME.fullmatch(name) or len(os.fsencode(name)) > 200:
        raise UsageError(
            f"{name!r} cannot name a saved table. Call `save(frame, name)` with a short file name "
            "that has no slash and no leading dot, such as 'top_movies'."
        )
    table = _plain_table(frame)
    if folder := os.environ.get(REPORT_DIR_VARIABLE):
        _write_parquet(table, Path(folder, f"{name}.parquet"))
        _write_csv(table, Path(folder, f"{name}.csv"))
        record("table", name=name, rows=len(table), columns=list(table.columns))
    _show(table, name)


def _plain_table(frame: pd.DataFrame) -> pd.DataFrame:
    """One row of distinct text headers, and the index as columns unless it only numbers the rows."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise UsageError(f"`save` takes a DataFrame, and was given {type(frame).__name__}.")
    table = pd.DataFrame(frame)
    numbered = table.index.names == [None] and (table.empty or pd.api.types.is_integer_dtype(table.index))
    repeated = all(name in table.columns for name in table.index.names if name) and all(table.index.names)
    table = table.reset_index(drop=numbered or repeated, allow_duplicates=True)
    levels = (column if isinstance(column, tuple) else (column,) for column in table.columns)
    table.columns = pd.Index(["_".join(str(part) for part in parts if part != "") for parts in levels])
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise UsageError(f"The table has two columns named {twice!r}. Rename one, then save it.")
    return table


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    import pyarrow as pa

    try:
        with path.open("wb") as file:
            table.to_parquet(file, index=False)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        path.unlink()
        raise UsageError(f"Parquet needs one type in each column: {error.args[-1]}. Try `.astype(str)`.") from None


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    """An apostrophe keeps a spreadsheet from running text as a formula; the byte order mark tells it of UTF-8."""
    safe = table.copy(deep=False)
    for column in table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        safe[column] = table[column].astype(object).map(_defused, na_action="ignore")
    header = [_defused(column) for column in table.columns]
    safe.to_csv(path, index=False, header=header, encoding="utf-8-sig", lineterminator="\r\n")


def _defused(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def _show(table: pd.DataFrame, name: str) -> None:
    shown = table if len(table) <= _ROWS_SHOWN_WHOLE else table.head(_ROWS_SHOWN_OF_MORE)
    extent = f"the first {len(shown)} of " if len(shown) < len(table) else ""
    caption = f"{name}: {extent}" + {0: "no rows", 1: "1 row"}.get(len(table), f"{len(table):,} rows")
    plain = caption if shown.empty else f"{caption}\n{shown.to_string(index=False)}"
    if "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        from IPython.display import display

        display({"text/plain": plain, "text/html": _html(shown, caption)}, raw=True)
    else:
        print(plain)


def _html(shown: pd.DataFrame, caption: str) -> str:
    import pandas as pd

    if shown.empty:
        return f"<p>{markup.text(caption)}.</p>"
    sides = ["right" if pd.api.types.is_numeric_dtype(kind) else "left" for kind in shown.dtypes]

    def row(tag: str, values: Any) -> str:
        cells = zip(sides, map(markup.text, values), strict=True)
        return "<tr>" + "".join(f'<{tag} style="text-align:{side}">{text}</{tag}>' for side, text in cells) + "</tr>"

    body = "".join(row("td", values) for values in zip(*(_printed(shown[name]) for name in shown), strict=True))
    head = row("th", (name.replace("_", " ") for name in shown.columns))
    return f"<table><caption>{markup.text(caption)}</caption><thead>{head}</thead><tbody>{body}</tbody></table>"


def _printed(column: pd.Series) -> list[str]:
    import pandas as pd

    separator = "" if _NOT_A_QUANTITY.search(str(column.name)) else ","
    values = column if pd.api.types.is_numeric_dtype(column) else column.astype(str)
    number_format = ""
    if pd.api.types.is_integer_dtype(column):
        number_format = separator
    elif pd.api.types.is_float_dtype(column):
        number_format = "z" + separator + _precision(column.dropna().tolist())
    return ["–" if gap else format(value, number_format) for value, gap in zip(values, column.isna(), strict=True)]


def _precision(numbers: list[float]) -> str:
    """Two decimals, or up to four where a ranking would otherwise look tied."""
    if all(number.is_integer() for number in numbers):
        return ".0f"
    if max(map(abs, numbers)) < 0.01:
        return ".3g"
    steps = [(a, b) for a, b in pairwise(numbers) if a != b]
    ranked = all(a > b for a, b in steps) or all(a < b for a, b in steps)
    tells_apart = (digits for digits in (2, 3) if all(round(a, digits) != round(b, digits) for a, b in steps))
    return f".{next(tells_apart, 4) if ranked else 2}f"
