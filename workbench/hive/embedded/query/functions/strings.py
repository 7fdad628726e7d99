"""String functions."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import groupby
from urllib.parse import urlsplit

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import cast
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.runtime import in_python
from workbench.hive.embedded.query.values import Value, constant, fill
from workbench.hive.types import BINARY, INT, STRING, VOID, HiveType

section = Section("Strings")

_LONGEST = {"CHAR": 255, "VARCHAR": 65535}
_IS_ASCII = "strlen($0) = length($0)"
_SOUNDS = str.maketrans("ABCDEFGIJKLMNOPQRSTUVXYZ", "012301202245501262301202", "HW")

section.sql("space", "int", STRING, "repeat(' ', $0)")
section.sql("repeat", "printable int", STRING, "repeat($0, $1)")
section.sql("replace", "printable printable printable", STRING, "replace($0, $1, $2)")
section.sql("instr", "text text", INT, "CAST(strpos($0, $1) AS INT)")
section.sql("translate", "text text text", STRING, "translate($0, $1, $2)")
section.sql(
    "find_in_set",
    "printable printable",
    INT,
    "if($0 || $1 IS NULL, NULL, coalesce(list_position(split($1, ','), $0), 0))",
)
section.sql(
    "ascii", "printable", INT, "CASE WHEN $0 = '' THEN 0 ELSE xor(('0x' || left(hex($0), 2))::INT, 128) - 128 END"
)
section.sql("chr", "double", STRING, "CASE WHEN $0 < 0 THEN '' ELSE chr(CAST(trunc($0) % 256 AS INT)) END")
section.sql("quote", "string", STRING, r"'''' || replace($0, '''', '\''') || ''''")
section.sql("uuid", "", STRING, "CASE WHEN random() < 2 THEN CAST(uuid() AS VARCHAR) END")


def _length(of_text: str, value: Value) -> Value:
    if not (value.type.is_text or value.type in (BINARY, VOID)):
        raise QueryError(f"Wrong arguments: a length is taken of a string or BINARY, not {value.type}.")
    measured = f"octet_length({value})" if value.type == BINARY else f"{of_text}({cast(value, STRING)})"
    return Value(f"CAST({measured} AS INT)", INT)


section.function("length, char_length, character_length", "primitive")(partial(_length, "length"))
section.function("octet_length", "primitive")(partial(_length, "strlen"))


@section.function("concat, ||", "primitive primitive*")
def _concat(*values: Value) -> Value:
    kinds, length = {value.type.kind for value in values}, sum(value.type.length for value in values)
    result = BINARY if kinds == {"BINARY"} else STRING
    joined = Value(f"({' || '.join(cast(value, result).sql for value in values)})", result)
    kind = "CHAR" if kinds == {"CHAR"} else "VARCHAR"
    if kinds <= _LONGEST.keys() and length <= _LONGEST[kind]:
        return replace(joined, type=HiveType(kind, length=length))
    if all(isinstance(value.literal, str) for value in values):
        return constant("".join(value.literal for value in values))
    return joined


@section.function("concat_ws", "string any any*")
def _concat_ws(separator: Value, *values: Value) -> Value:
    for value in values:
        item = value.type.children[0] if value.type.kind == "ARRAY" else value.type
        if not (item.is_text or item == VOID):
            raise QueryError(f"Argument type mismatch: concat_ws takes strings and arrays of them, not {value.type}.")
    if not any(value.type.is_nested for value in values):
        return Value(f"concat_ws({separator}, {', '.join(cast(value, STRING).sql for value in values)})", STRING)
    lists = (
        f"list_transform({value}::VARCHAR[], lambda item: coalesce(item, 'null'))"
        if value.type.is_nested
        else f"list_filter([{cast(value, STRING)}], lambda item: item IS NOT NULL)"
        for value in values
    )
    return Value(join(f"flatten([{', '.join(lists)}])", separator), STRING)


def join(texts: str, separator: Value) -> str:
    if separator.literal is not None:
        return f"coalesce(list_aggregate({texts}, 'string_agg', {separator}), '')"
    joined = "coalesce(list_aggregate(list_transform($0, lambda item: $1 || item), 'string_agg', ''), '')"
    return fill(f"substr({joined}, length($1) + 1)", texts, separator)


@section.function("substr, substring", "primitive bigint bigint?")
def _substr(value: Value, start: Value, length: Value | None = None) -> Value:
    if value.type == BINARY:
        raise unsupported("substr of BINARY")
    text, length = cast(value, STRING), length or constant(2**31 - 1, INT)
    if (start.literal or 0) > 0 and (length.literal or 0) > 0:
        return Value(f"substr({text}, {start}, {length})", STRING)
    first = "CASE WHEN $1 < 0 THEN length($0) + $1 + 1 ELSE greatest($1, 1) END"
    template = f"CASE WHEN abs($1) > length($0) THEN '' ELSE substr($0, {first}, greatest($2, 0)) END"
    return Value(fill(f"CASE WHEN $1 + $2 IS NOT NULL THEN {template} END", text, start, length), STRING)


@section.function("locate", "text text primitive?")
def _locate(needle: Value, text: Value, start: Value | None = None) -> Value:
    found = "invoke(lambda place: if(place = 0, 0, place + $2 - 1), strpos(substr($1, $2), $0))"
    missed = "$2 IS NULL OR $2 < 1 OR $2 > length($1) + 1"
    template = f"CASE WHEN $0 || $1 IS NOT NULL THEN CAST(if({missed}, 0, {found}) AS INT) END"
    return Value(fill(template, needle, text, cast(start, INT) if start else "1"), INT)


def _change_case(function: str, beyond_ascii: Callable[..., Value], value: Value) -> Value:
    sql = fill(f"CASE WHEN {_IS_ASCII} THEN {function}($0) ELSE {beyond_ascii('$0')} END", cast(value, STRING))
    return cast(Value(sql, STRING), value.type if value.type.is_text else STRING)


section.function("upper, ucase", "primitive")(partial(_change_case, "upper", in_python(STRING, STRING)(str.upper)))
section.function("lower, lcase", "primitive")(partial(_change_case, "lower", in_python(STRING, STRING)(str.lower)))


@section.function("initcap", "string")
@in_python(STRING, STRING)
def _initcap(text: str) -> str:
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
    section.function(_name, "text text?")(partial(_trim, _name))
for _name in ("lpad", "rpad"):
    section.sql(_name, "text int text", STRING, f"CASE WHEN $1 >= 0 AND $2 <> '' THEN {_name}($0, $1, $2) END")


@section.function("substring_index", "string string int")
@in_python(STRING, STRING, STRING, INT)
def _substring_index(text: str, delimiter: str, count: int) -> str:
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


@section.function("parse_url", "printable printable printable?")
def parse_url(url: Value, part: Value, key: Value | None = None) -> Value:
    return _query_parameter(_url_part(url, constant("QUERY")), part, key) if key else _url_part(url, part)


@in_python(STRING, STRING, STRING)
def _url_part(url: str, part: str) -> str | None:
    if not re.match(r"\s*[a-zA-Z][\w+.-]*:", url):
        return None
    if not re.fullmatch(r"(?i)(https?|ftp)://([^/?#@\s]*@)?[\w.-]*(:\d+)?([/?#][^\x00-\x1f]*)?(?<! )", url):
        raise unsupported(f"parse_url on {url[:60]!r}")
    parts = urlsplit(url)
    user, at, address = parts.netloc.rpartition("@")
    query = parts.query if "?" in url.partition("#")[0] else None
    return {
        "PROTOCOL": parts.scheme,
        "AUTHORITY": parts.netloc,
        "USERINFO": user if at else None,
        "HOST": address.partition(":")[0],
        "PATH": parts.path,
        "QUERY": query,
        "FILE": parts.path if query is None else f"{parts.path}?{query}",
        "REF": parts.fragment if "#" in url else None,
    }.get(part)


@in_python(STRING, STRING, STRING, STRING)
def _query_parameter(query: str, part: str, key: str) -> str | None:
    if not re.fullmatch(r"[\w.-]*", key):
        raise unsupported(f"parse_url with the key {key!r}")
    found = re.search(f"(?:&|^){key}=([^&]*)", query)
    return found[1] if found and part == "QUERY" else None
