"""Values laid out as text for people: `format_number`, `printf` and the masks."""

import re
import unicodedata
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal, localcontext
from functools import partial

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import cast, rounds_clearly
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.runtime import in_python
from workbench.hive.embedded.query.values import Value, constant, fill, quote
from workbench.hive.types import BOOLEAN, DOUBLE, INT, STRING

section = Section("Formats and masks")

_ALL_DIGITS = Context(prec=1000)
_NUMBER_FORMAT = re.compile(r"(?!.*,(?![#0]{3}(?![#0])))([$€£¥]?)((?:#+,)*#*0*)(?:\.(?=[0#])(0*#*))?(%?)")
_SPECIFIER = re.compile(r"%([-0,+]*)(\d{0,3})(?:\.(\d\d?))?(.?)", re.DOTALL)


@section.function("format_number", "number primitive!")
def _format_number(value: Value, layout: Value) -> Value:
    if value.type.is_text or value.type.kind in ("TINYINT", "SMALLINT") or layout.type not in (INT, STRING):
        raise QueryError("Argument type mismatch: format_number takes an INT or wider number, and an INT or a pattern.")
    pattern = layout.literal
    if layout.type == INT:
        if pattern < 0:
            raise QueryError("Argument 2 of format_number must be >= 0.")
        pattern = "#,##0." + "0" * min(pattern, 340) if pattern else "#,##0"
    if not (parts := _NUMBER_FORMAT.fullmatch(pattern)) or (pattern and not (parts[2] or parts[3])):
        raise unsupported(f"the number format {pattern!r}")
    value = cast(value, DOUBLE) if value.type.is_floating else value
    sql = _formatted(cast(Value("$0", value.type), STRING), value.type == DOUBLE, quote(pattern)).sql
    if usual := re.fullmatch(r"(#+,)?#*0(?:\.(0{1,9}))?", pattern):
        places = len(usual[2] or "")
        quick = f"format('{{:{',' * bool(usual[1])}.{places}f}}', CAST($0 AS DOUBLE))"
        sql = f"CASE WHEN {rounds_clearly(value.type, places)} THEN {quick} ELSE {sql} END"
    return Value(fill(sql, value), STRING)


@in_python(STRING, STRING, BOOLEAN, STRING)
def _formatted(digits: str, is_double: bool, pattern: str) -> str:
    currency, whole_layout, fraction_layout, percent = _NUMBER_FORMAT.findall(pattern)[0]
    number = Decimal(digits)
    if percent:
        number = Decimal(repr(float(digits) * 100)) if is_double else number.scaleb(2, _ALL_DIGITS)
    if not number.is_finite():
        raise unsupported("format_number of NaN or infinity")
    unit = Decimal(1).scaleb(-len(fraction_layout))
    if is_double and number.quantize(unit, context=_ALL_DIGITS) != number:
        number = Decimal(float(number))  # what prints as a tie seldom is one
    rounded = number.quantize(unit, ROUND_HALF_EVEN, _ALL_DIGITS)
    whole, _, fraction = f"{rounded.copy_abs():f}".partition(".")
    fraction = fraction.rstrip("0").ljust(fraction_layout.count("0"), "0")
    whole = whole.lstrip("0").rjust(whole_layout.count("0") or "0" not in fraction_layout, "0")
    if "," in whole_layout:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    return "-" * number.is_signed() + currency + whole + (f".{fraction}" if fraction else "") + percent


@section.function("printf", "string! primitive*")
def _printf(layout: Value, *values: Value) -> Value:
    """Java's `%s`, `%d` and `%f`, with widths and flags."""
    remaining, pieces, end = list(values), [], 0
    for specifier in _SPECIFIER.finditer(layout.literal):
        pieces.append(quote(layout.literal[end : specifier.start()]))
        end = specifier.end()
        if specifier[0] in ("%%", "%n"):
            pieces.append(quote("%" if specifier[0] == "%%" else "\n"))
        elif not remaining:
            raise QueryError(f"printf has no argument for {specifier[0]}.")
        else:
            pieces.append(_printed(specifier, remaining.pop(0)))
    return Value(f"({' || '.join([*pieces, quote(layout.literal[end:])])})", STRING)


def _printed(specifier: re.Match[str], value: Value) -> str:
    flags, width, precision, letter = specifier.groups()
    fits = {
        "d": value.type.is_integer and not precision,
        "f": value.type.is_floating or value.type.kind == "DECIMAL",
        "s": flags in ("", "-") and value.type.kind not in ("DECIMAL", "BINARY", "CHAR"),
    }
    if not fits.get(letter) or {"0", "-"} <= set(flags) or ({"0", "-"} & set(flags) and not width):
        raise unsupported(f"printf with {specifier[0]} for {value.type}")
    text = cast(cast(value, DOUBLE) if letter == "f" and value.type.is_floating else value, STRING).sql
    text = f"lower({text})" if value.type == BOOLEAN else text
    return _formatted_field(f"coalesce({text}, 'null')", *map(quote, (flags, width, precision or "", letter))).sql


@in_python(STRING, STRING, STRING, STRING, STRING, STRING)
def _formatted_field(text: str, flags: str, width: str, precision: str, letter: str) -> str:
    if letter == "s" or text == "null":
        text = text[: int(precision)] if precision else text
    elif Decimal(text).is_finite():
        with localcontext(rounding=ROUND_HALF_UP):
            places = (precision or 6) if letter == "f" else 0
            text = format(Decimal(text), f"{'+' * ('+' in flags)}{',' * (',' in flags)}.{places}f")
        text = text.zfill(int(width)) if "0" in flags else text
    return text.ljust(int(width)) if "-" in flags else text.rjust(int(width or 0))


def _mask(masks_part: bool, from_end: bool, text: Value, count: Value | None = None, *marks: Value) -> Value:
    """The part is the first or last `count` characters; either it or the rest is masked."""
    if text.type != STRING or any(len(mark.literal) != 1 for mark in marks):
        raise unsupported("masks, except of a STRING with single characters")
    letters = "".join(mark.literal for mark in marks) + "Xxn"[len(marks) :]
    return _masked(text, masks_part, from_end, count or 4, quote(letters))


@in_python(STRING, STRING, BOOLEAN, BOOLEAN, INT, STRING)
def _masked(text: str, masks_part: bool, from_end: bool, count: int, letters: str) -> str:
    if max(text, default="") > "\uffff":
        raise unsupported("masking text that has emoji")
    marks = dict(zip(("Lu", "Ll", "Nd"), letters, strict=True))
    part = range(len(text) - count, len(text)) if from_end else range(count)
    return "".join(
        marks.get(unicodedata.category(letter), letter) if (place in part) == masks_part else letter
        for place, letter in enumerate(text)
    )


_MARKS = "string!? string!? string!?"
section.function("mask", f"any {_MARKS}")(lambda text, *marks: _mask(False, False, text, constant(0, INT), *marks))
for _name in ("mask_first_n", "mask_last_n", "mask_show_first_n", "mask_show_last_n"):
    section.function(_name, f"any int!? {_MARKS}")(partial(_mask, "show" not in _name, "last" in _name))


@section.function("mask_hash", "any")
def _mask_hash(text: Value) -> Value:
    if text.type != STRING:
        raise unsupported(f"masking {text.type}; CAST it to STRING")
    return Value(f"sha256({text})", STRING)
