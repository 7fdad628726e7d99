"""What `load_table` can be told about a text file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from workbench.errors import UsageError
from workbench.hive.types import HiveType


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    delimiter: str | None = None
    encoding: str = "utf-8"
    skip: int = 0
    """Lines above the header."""
    units: int | None = None
    """Rows between the header and the data."""
    footer: int | None = None
    """Lines with values below the data."""
    header: bool | None = None
    names: Sequence[str] | None = None
    """For a file with no header, or with `header=True` in place of its own."""
    types: Mapping[str, str] = field(default_factory=dict)
    missing: Sequence[str] = ()
    decimal: str | None = None
    day_first: bool | None = None
    trim: bool = True
    quotes: bool = True

    def __post_init__(self) -> None:
        def require(is_usable: object, option: str, wanted: str) -> None:
            if not is_usable:
                raise UsageError(f"`{option}` takes {wanted}, not {getattr(self, option)!r}.")

        for option in ("skip", "units", "footer"):
            require(
                (count := getattr(self, option)) is None or (type(count) is int and count >= 0),
                option,
                "a number of lines",
            )
        for option in ("header", "day_first", "trim", "quotes"):
            # pandas' header=0 means that there is one.
            require(isinstance(getattr(self, option), bool | None), option, "True or False")
        for option in ("names", "missing"):
            require(getattr(self, option) is None or _are_texts(getattr(self, option)), option, "a list of texts")
        delimiter = "," if self.delimiter is None else self.delimiter
        require(isinstance(delimiter, str) and len(delimiter.strip('"\r\n')) == 1, "delimiter", "one character")
        require(self.decimal in (None, ".", ","), "decimal", "'.' or ','")
        require(
            isinstance(self.types, Mapping)
            and _are_texts([*self.types, *self.types.values()])
            and not any(kind.is_nested or kind.kind == "BINARY" for kind in map(HiveType.parse, self.types.values())),
            "types",
            'Hive\'s types for numbers, dates, text or booleans by column, as in {"zip": "STRING"}',
        )
        try:
            "".encode(self.encoding)
        except (LookupError, TypeError):
            require(False, "encoding", 'a name such as "cp1252"')

    @property
    def has_header(self) -> bool:
        return self.names is None if self.header is None else self.header


def _are_texts(values: object) -> bool:
    return isinstance(values, Collection) and not isinstance(values, str) and all(isinstance(v, str) for v in values)
