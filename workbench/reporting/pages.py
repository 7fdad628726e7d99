"""The HTML pages: a report, and the index of a batch."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from workbench.reporting import cells

GENERATOR = '<meta name="generator" content="hadoop-workbench">'
_TITLE_LINE = re.compile(r"\A\s*# +.+")


@dataclass
class _Block:
    """What the reader sees, and under it the code of one or more cells in a row, folded away."""

    code: list[Markup]
    html: Markup


def report_page(document: Any, record: Mapping[str, Any], folder: Path) -> str:
    """Cells tagged `finding` come first and cells tagged `method` last. `folder` holds the notebook's pictures."""
    sections: dict[str, list[_Block]] = {"finding": [], "body": [], "method": []}
    title = Markup.escape(record["title"])
    titled = False
    for cell in document.cells:
        tags = cell.metadata.get("tags", ())
        if cell.cell_type == "raw" or "papermill-error-cell-tag" in tags:
            continue
        if cell.cell_type == "code":
            source = [cells.code_html(cell.source)] if cell.source.strip() else []
            block = _Block(source, cells.outputs_html(cell.outputs, folder))
        else:
            text = cell.source
            if not titled and (line := _TITLE_LINE.match(text)):
                heading = cells.markdown_html(line[0], folder, {})
                title, text, titled = heading.strip()[len("<h1>") : -len("</h1>")], text[line.end() :], True
            block = _Block([], cells.markdown_html(text, folder, cell.get("attachments", {})))
        _add(sections[_section(tags, failed=bool(record["error"]))], block)
    return _render("report.html", title=title, run=record, code_style=cells.code_style(), **sections)


def batch_page(batch: Mapping[str, Any], *, prefix: str = "", history: list[dict[str, Any]] | None = None) -> str:
    """`prefix` leads from the page to the batch's folder."""
    return _render("batch.html", title=batch["title"], batch=batch, prefix=prefix, history=history or [])


def _section(tags: list[str], *, failed: bool) -> str:
    if failed:  # Whoever reads a failure wants the cells in the order in which they ran.
        return "body"
    if "finding" in tags:
        return "finding"
    return "method" if {"method", "parameters", "injected-parameters"} & set(tags) else "body"


def _add(blocks: list[_Block], block: _Block) -> None:
    if block.code and blocks and blocks[-1].code and not (blocks[-1].html and block.html):
        blocks[-1] = _Block(blocks[-1].code + block.code, blocks[-1].html + block.html)
    elif block.code or block.html:
        blocks.append(block)


def _render(template: str, **values: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["moment"] = lambda text: f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M:%S} UTC"
    environment.filters["seconds"] = lambda seconds: f"{seconds:,.1f} s"
    environment.filters["count"] = lambda number: f"{number:,}"
    return environment.get_template(template).render(generator=Markup(GENERATOR), **values)
