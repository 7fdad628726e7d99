"""HTML for notebooks, in which users' text stays text."""

from collections.abc import Iterable
from html import escape


def text(value: object) -> str:
    # JupyterLab typesets anything between two dollar signs, unless an element comes between them.
    return escape(str(value)).replace("$", "<span>$</span>")


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """A table with no colours of its own, so that it follows the page's light or dark theme."""
    head = "".join(f'<th style="text-align:left">{text(name)}</th>' for name in header)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _cell(value: object) -> str:
    alignment = "right" if isinstance(value, int | float) else "left"
    return f'<td style="text-align:{alignment}">{text(value)}</td>'
