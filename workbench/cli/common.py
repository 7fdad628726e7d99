"""What the verbs share."""

import typer


def new_app() -> typer.Typer:
    """Plain help and no decorated tracebacks, which would show local variables and slow the start."""
    return typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
