"""Computed sentences for notebooks. Unlike Markdown, they show a title such as `M*A*S*H` or `$9.99` as written."""

from IPython.display import display

from workbench import markup
from workbench.saving import record


def say(*paragraphs: str) -> None:
    """Show each text that is not empty as a paragraph."""
    _show("", paragraphs)


def finding(headline: str, *paragraphs: str) -> None:
    """Show a report's answer. `run.json` and the index of a batch quote the headline."""
    record("finding", headline=headline)
    _show(headline, paragraphs)


def counted(number: int, singular: str, plural: str = "") -> str:
    """`1 film`, `1,682 films`."""
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def _show(headline: str, paragraphs: tuple[str, ...]) -> None:
    lead = f'<p style="font-size:1.15em"><strong>{markup.text(headline)}</strong></p>' if headline else ""
    html = lead + "".join(f"<p>{markup.text(paragraph)}</p>" for paragraph in paragraphs if paragraph)
    display({"text/plain": "\n\n".join(filter(None, (headline, *paragraphs))), "text/html": html}, raw=True)
