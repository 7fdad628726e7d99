"""String functions."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import groupby

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import cast
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.runtime import in_python
from workbench.hive.embedded.query.values import Value, constant, fill, refuse_at_run_time, reject_at_run_time
from workbench.hive.types import BIGINT, BINARY, DOUBLE, INT, SMALLINT, STRING, VOID, HiveType

section = Section("Strings")

_LONGEST = {"CHAR": 255, "VARCHAR": 65535}
_IS_ASCII = "strlen($0) = length($0)"
_SIMPLE_CASES = "[ -\xde\xe0-\u012f\u0131-\u0148\u014a-\u017f\u0400-\u04ff\u2000-\u20ff\u3000-\u9fff]*"
"""Most Latin, Cyrillic and East Asian text. Elsewhere a letter may become two, or depend on its neighbours."""
_SOUNDS = str.maketrans("ABCDEFGIJKLMNOPQRSTUVXYZ", "012301202245501262301202", "HW")

section.sql("space", "int", STRING, "repeat(' ', $0)")
section.sql("repeat", "printable int", STRING, "repeat($0, $1)")
section.sql("instr", "text text", INT, "CAST(strpos($0, $1) * sign(strlen($0)) AS INT)")
section.sql("translate", "string string string", STRING, "translate($0, $1, $2)")
section.sql(
    "find_in_set",
    "printable printable",
    INT,
    "if($0 || $1 IS NULL, NULL, coalesce(list_position(split($1, ','), $0), 0))",
)
section.sql(
    "ascii", "printable", INT, "CASE WHEN $0 = '' THEN 0 ELSE xor(('0x' || left(hex($0), 2))::INT, 128) - 128 END"
)
section.sql("quote", "text", STRING, r"'''' || replace($0, '''', '\''') || ''''")
section.sql("uuid", "", STRING, "CASE WHEN random() < 2 THEN CAST(uuid() AS VARCHAR) END")


def _has_pairs(text: str) -> str:
    """Whether it has a character that Java counts as two, such as an emoji."""
    return rf"CASE WHEN strlen({text}) > length({text}) THEN regexp_matches({text}, '[^\x00-\x{{ffff}}]') END"


@section.function("replace", "printable printable printable")
def _replace(text: Value, old: Value, new: Value) -> Value:
    everywhere = r"regexp_replace($0, '(?s).', replace($2, '\', '\\') || '\0', 'g') || $2"
    template = "replace($0, $1, $2)" if old.literal else f"if($1 = '', {everywhere}, replace($0, $1, $2))"
    return Value(fill(template, text, old, new), STRING)


@section.function("chr", "number")
def _chr(code: Value) -> Value:
    short = cast(code if code.type.is_integer else cast(code, DOUBLE), SMALLINT)
    return Value(fill("CASE WHEN $0 < 0 OR $1 < 0 THEN '' ELSE chr($0 % 256) END", short, cast(code, DOUBLE)), STRING)


def _length(of_text: str, value: Value) -> Value:
    if not (value.type.is_text or value.type == BINARY):
        raise QueryError(f"Wrong arguments: a length is taken of a string or BINARY, not {value.type}.")
    measured = f"octet_length({value})" if value.type == BINARY else f"{of_text}({cast(value, STRING)})"
    return Value(f"CAST({measured} AS INT)", INT)


section.function("length, char_length, character_length", "primitive")(partial(_length, "length"))
section.function("octet_length", "primitive")(partial(_length, "strlen"))


@section.function("concat, ||", "primitive*")
def _concat(*values: Value) -> Value:
    texts = [cast(value, STRING) for value in values]
    kinds, length = {value.type.kind for value in values}, sum(value.type.length for value in values)
    kind = "CHAR" if kinds == {"CHAR"} else "VARCHAR"
    if kinds and kinds <= _LONGEST.keys() and length <= _LONGEST[kind]:
        return replace(_concat(*texts), type=HiveType(kind, length=length))
    if all(text.literal is not None for text in texts):
        return constant("".join(text.literal for text in texts))
    return Value(f"({' || '.join(map(str, texts))})", STRING)


@section.function("concat_ws", "string any any*")
def _concat_ws(separator: Value, *values: Value) -> Value:
    for value in values:
        item = value.type.children[0] if value.type.kind == "ARRAY" else value.type
        if not (item.is_text or item == VOID):
            raise QueryError(f"Argument type mismatch: concat_ws takes strings and arrays of them, not {value.type}.")
    pieces = ", ".join(_joined(value, index + 1) for index, value in enumerate(values))
    return Value(fill(f"concat_ws($0, {pieces})", separator, *values), STRING)


def _joined(value: Value, slot: int) -> str:
    if not value.type.is_nested:
        return f"CAST(${slot} AS VARCHAR)"
    pieces = f"list_transform(${slot}::VARCHAR[], lambda item: $0 || coalesce(item, 'null'))"
    joined = f"substr(coalesce(list_aggregate({pieces}, 'string_agg', ''), ''), length($0) + 1)"
    return f"CASE WHEN ${slot} IS NOT NULL THEN {joined} END"


@section.function("substr, substring, mid", "primitive integer integer?")
def _substr(value: Value, *numbers: Value) -> Value:
    kinds = {number.type.kind for number in numbers} - {"VOID"}
    if value.type.kind == "BINARY":
        raise unsupported("substr of BINARY")
    if value.type.kind == "BOOLEAN" or (kinds and not kinds & {"INT", "BIGINT"}):
        raise QueryError("Wrong arguments: substr takes a string, and INT or BIGINT positions.")
    text, start, length = cast(value, STRING), *(*numbers, constant(2**31 - 1, INT))[:2]
    piece = "substr($0, $1, $2)"
    if not all(0 < (number.literal or 0) < 2**31 for number in (start, length)):
        first = "CASE WHEN $1 < 0 THEN length($0) + $1 + 1 ELSE greatest($1, 1) END"
        piece = f"CASE WHEN abs($1) > length($0) THEN '' ELSE substr($0, {first}, greatest($2, 0)) END"
    usable = "TRY_CAST($1 AS INT) IS NOT NULL AND TRY_CAST($2 AS INT) IS NOT NULL"
    template = f"CASE WHEN {usable} THEN if({_has_pairs('$0')}, {_utf16_piece('$0', '$1', '$2')}, {piece}) END"
    return Value(fill(template, text, cast(start, BIGINT), cast(length, BIGINT)), STRING)


@in_python(STRING, STRING, BIGINT, BIGINT)
def _utf16_piece(text: str, start: int, length: int) -> str:
    units = memoryview(text.encode("utf-16-le")).cast("H")
    first = len(units) + start if start < 0 else max(start - 1, 0)
    piece = units[first : first + max(length, 0)].tobytes() if first >= 0 else b""
    return piece.decode("utf-16-le", "surrogatepass").encode(errors="replace").decode()


@section.function("locate, position", "text text primitive?")
def _locate(needle: Value, text: Value, start: Value | None = None) -> Value:
    found = "invoke(lambda place: if(place = 0 OR $0 = '', place, place + $2 - 1), strpos(substr($1, $2), $0))"
    missed = "$2 IS NULL OR $2 < 1 OR $2 > length($1) + 1"
    template = f"CASE WHEN $0 || $1 IS NOT NULL THEN CAST(if({missed}, 0, {found}) AS INT) END"
    return Value(fill(template, needle, text, cast(start, INT) if start else "1"), INT)


def _change_case(function: str, in_full: Callable[..., Value], value: Value) -> Value:
    is_simple = f"if({_IS_ASCII}, TRUE, regexp_full_match($0, '{_SIMPLE_CASES}'))"
    sql = fill(f"CASE WHEN {is_simple} THEN {function}($0) ELSE {in_full('$0')} END", cast(value, STRING))
    return cast(Value(sql, STRING), value.type if value.type.is_text else STRING)


section.function("upper, ucase", "primitive")(partial(_change_case, "upper", in_python(STRING, STRING)(str.upper)))
section.function("lower, lcase", "primitive")(partial(_change_case, "lower", in_python(STRING, STRING)(str.lower)))


@section.function("initcap", "string")
def _initcap(text: Value) -> Value:
    words = "list_transform(string_split(lower($0), ' '), lambda word: upper(word[1]) || word[2:])"
    quick = f"CASE WHEN regexp_full_match($0, '[ -~]*') THEN list_aggregate({words}, 'string_agg', ' ')"
    return Value(fill(f"{quick} ELSE {_capitalized('$0')} END", text), STRING)


@in_python(STRING, STRING)
def _capitalized(text: str) -> str:
    def capital(letter: re.Match[str]) -> str:
        return title if len(title := letter[0].title()) == 1 else letter[0]

    return re.sub(r"(?<![\S\x85\xa0\u2007\u202f]).", capital, text.lower())


@section.function("reverse", "printable")
def _reverse(text: Value) -> Value:
    return Value(
        fill(f"CASE WHEN {_IS_ASCII} AND NOT contains($0, chr(13)) THEN reverse($0) ELSE {_reversed('$0')} END", text),
        STRING,
    )


@in_python(STRING, STRING)
def _reversed(text: str) -> str:
    """DuckDB would keep a letter and its accent together."""
    return text[::-1]


def _trim(function: str, text: Value, characters: Value | None = None) -> Value:
    return Value(f"{function}({text}, {characters or constant(' ')})", STRING)


for _name in ("trim", "ltrim", "rtrim"):
    section.function(_name, "string string?")(partial(_trim, _name))


def _pad(function: str, text: Value, length: Value, padding: Value) -> Value:
    negative = reject_at_run_time("A text cannot be padded to a negative length.")
    return Value(
        fill(
            f"CASE WHEN $0 || $2 IS NULL OR $2 = '' THEN NULL WHEN $1 < 0 THEN {negative} "
            f"WHEN {_has_pairs('$0 || $2')} THEN {refuse_at_run_time('padding text that has emoji')} "
            f"ELSE {function}($0, $1, $2) END",
            text,
            length,
            padding,
        ),
        STRING,
    )


for _name in ("lpad", "rpad"):
    section.function(_name, "text int text")(partial(_pad, _name))


@section.function("substring_index", "string string int")
def _substring_index(text: Value, delimiter: Value, count: Value) -> Value:
    if len(delimiter.literal or "") != 1 or not count.literal:
        return _up_to_delimiter(text, delimiter, count)
    kept = f"1:{count}" if count.literal > 0 else f"{count}:"
    return Value(f"list_aggregate(string_split({text}, {delimiter})[{kept}], 'string_agg', {delimiter})", STRING)


@in_python(STRING, STRING, STRING, INT)
def _up_to_delimiter(text: str, delimiter: str, count: int) -> str:
    if not delimiter or not count:
        return ""
    if count > 0:
        places = [match.start() for match in re.finditer(f"(?={re.escape(delimiter)})", text)]
        return text[: places[count - 1]] if count <= len(places) else text
    places = [match.start() + 1 for match in re.finditer(f"(?={re.escape(delimiter)})", text)]
    return text[places[count] :] if -count <= len(places) else text


@section.function("levenshtein", "string string")
def _levenshtein(left: Value, right: Value) -> Value:
    template = (
        f"CASE WHEN {_IS_ASCII} AND strlen($1) = length($1) THEN levenshtein($0, $1) ELSE {_distance('$0', '$1')} END"
    )
    return Value(f"CAST({fill(template, left, right)} AS INT)", INT)


@in_python(INT, STRING, STRING)
def _distance(left: str, right: str) -> int:
    """DuckDB would count bytes."""
    costs = list(range(len(right) + 1))
    for row, letter in enumerate(left, 1):
        above, costs = costs, [row]
        for column, other in enumerate(right):
            costs.append(min(costs[-1] + 1, above[column + 1] + 1, above[column] + (letter != other)))
    return costs[-1]


@section.function("soundex", "string")
@in_python(STRING, STRING)
def _soundex(text: str) -> str | None:
    letters = "".join(filter(str.isalpha, text)).upper()
    if not letters or not letters.isascii():
        return None if letters else ""
    sounds = [sound for sound, _ in groupby((letters[0].translate(_SOUNDS) or "0") + letters[1:].translate(_SOUNDS))]
    return (letters[0] + "".join(sounds[1:]).replace("0", "") + "000")[:4]


@section.function("elt", "primitive text text*")
def _elt(index: Value, *texts: Value) -> Value:
    slots = ", ".join(f"${slot + 1}" for slot in range(len(texts)))
    return Value(fill(f"CASE WHEN $0 > 0 THEN [{slots}][$0] END", cast(index, INT), *texts), STRING)


@section.function("field", "primitive primitive primitive*")
def _field(value: Value, *choices: Value) -> Value:
    if any(choice.type not in (value.type, VOID) for choice in choices):
        raise unsupported("field with arguments of different types")
    branches = " ".join(f"WHEN $0 = ${index + 1} THEN {index + 1}" for index in range(len(choices)))
    return Value(fill(f"CASE {branches} ELSE 0 END", value, *choices), INT)
