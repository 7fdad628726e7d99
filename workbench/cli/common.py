"""What the verbs share."""

import sys
from importlib.abc import MetaPathFinder

import typer

from workbench.errors import UsageError


def new_app() -> typer.Typer:
    """Plain help and no decorated tracebacks, which would show local variables and slow the start."""
    return typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )


def leave_out_pandas() -> None:
    """Arrow and DuckDB load it whenever it is installed, which is a third of a short command's time."""

    class WithoutPandas(MetaPathFinder):
        def find_spec(self, name: str, *_: object, **__: object) -> None:
            if name == "pandas":
                raise ModuleNotFoundError("This command makes no DataFrame", name=name)

    sys.meta_path.insert(0, WithoutPandas())


def pairs(assignments: list[str] | None, option: str) -> dict[str, str]:
    if malformed := [text for text in assignments or [] if text.find("=") < 1]:
        raise UsageError(f"{option} takes NAME=VALUE, not {malformed[0]!r}.")
    return dict(text.split("=", 1) for text in assignments or [])
