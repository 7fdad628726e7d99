"""What `load_table` can be told about a text file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from workbench.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    delimiter: str | None = None
    encoding: str = "utf-8"
    skip: int = 0
    """Lines above the header."""
    footer: int | None = None
    """Rows below the data."""
    header: bool | None = None
    names: Sequence[str] | None = None
    """For a file with no header, or with `header=True` in place of its own."""
    types: Mapping[str, str] = field(default_factory=dict)
    decimal: str | None = None
    day_first: bool | None = None
    trim: bool = True
    quotes: bool = True

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ",") or self.skip < 0 or (self.footer or 0) < 0:
            raise UsageError("`decimal` is '.' or ',', and `skip` and `footer` cannot be negative.")

    @property
    def has_header(self) -> bool:
        return self.names is None if self.header is None else self.header
