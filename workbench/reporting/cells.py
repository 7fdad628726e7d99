"""A notebook's text, code and outputs as HTML that needs nothing from anywhere else."""

import base64
import mimetypes
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import mistune
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_OVERWRITTEN = re.compile(r"^.*\r(?=[^\n])", re.MULTILINE)
_IMAGE_SOURCE = re.compile(r"""(<img\b[^>]*?\bsrc=)(["'])(?!data:)(.*?)\2""", re.IGNORECASE)
_MOST_CHARACTERS = 20_000
_markdown = mistune.create_markdown(escape=False, plugins=["table", "strikethrough", "url"])


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def code_html(source: str) -> Markup:
    return Markup(highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)).rstrip())


def code_style() -> Markup:
    return Markup("\n".join(HtmlFormatter(style="xcode").get_token_style_defs(".code")))


def markdown_html(source: str, folder: Path, attachments: Mapping[str, Mapping[str, str]]) -> Markup:
    """Pictures that are attached, or beside the notebook in `folder`, go into the page."""

    def embedded(tag: re.Match[str]) -> str:
        address = unquote(Markup(tag[3]).unescape())
        kind = mimetypes.guess_type(address)[0] or ""
        if attachment := attachments.get(address.removeprefix("attachment:")):
            kind, data = next(iter(attachment.items()))
        elif kind.startswith("image/") and (folder / address).is_file():
            data = base64.b64encode((folder / address).read_bytes()).decode()
        else:
            return tag[0]
        return f'{tag[1]}"data:{escape(kind)};base64,{escape(data)}"'

    return _scrollable(_IMAGE_SOURCE.sub(embedded, str(_markdown(source))))


def outputs_html(outputs: list[Any], folder: Path) -> Markup:
    parts: list[Any] = []
    for output in outputs:  # One `print` can arrive in several pieces.
        if output["output_type"] == "stream" and parts and parts[-1].get("name") == output["name"]:
            parts[-1] = {**output, "text": parts[-1]["text"] + output["text"]}
        else:
            parts.append(output)
    return Markup("\n").join(_output_html(output, folder) for output in parts)


def _output_html(output: Any, folder: Path) -> Markup:
    if output["output_type"] == "stream":
        return _preformatted(output["text"], output["name"])
    if output["output_type"] == "error":
        return _preformatted("\n".join(output["traceback"]), "error")
    data = output["data"]
    if "text/html" in data and "<script" not in data["text/html"].lower():
        return _scrollable(data["text/html"])
    for kind in ("image/svg+xml", "image/png", "image/jpeg", "image/gif"):
        if kind in data:
            encoded = base64.b64encode(data[kind].encode()).decode() if "svg" in kind else data[kind].strip()
            alt = output["metadata"].get(kind, {}).get("alt") or data.get("text/plain", "Chart")
            return Markup('<figure><img src="data:{};base64,{}" alt="{}"></figure>').format(kind, encoded, alt)
    if "text/markdown" in data:
        return markdown_html(data["text/markdown"], folder, {})
    if "text/html" in data or "application/vnd.jupyter.widget-view+json" in data:
        return Markup('<p class="note">This output is interactive. Open the notebook to see it.</p>')
    return _preformatted(data["text/plain"], "stdout") if "text/plain" in data else Markup()


def _preformatted(text: str, kind: str) -> Markup:
    if len(text) > _MOST_CHARACTERS:
        half = _MOST_CHARACTERS // 2
        text = f"{text[:half]}\n[{len(text) - 2 * half:,} more characters are in the notebook]\n{text[-half:]}"
    return Markup('<pre class="{}">{}</pre>').format(kind, _OVERWRITTEN.sub("", without_colour(text)).rstrip())


def _scrollable(html: str) -> Markup:
    """A wide table scrolls by itself, and leaves the page as wide as the phone."""
    return Markup(f'<div class="wide">{html}</div>' if "<table" in html else html)
