"""`LIKE` and the functions that take a regular expression. RE2 does the work wherever it agrees with Java."""

import re
from collections.abc import Callable
from functools import partial

from workbench.errors import QueryError
from workbench.hive.embedded.query.functions.java_regex import Pattern, replacement_parts, translate
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.runtime import in_python
from workbench.hive.embedded.query.values import Value, constant, fill, quote
from workbench.hive.types import BOOLEAN, INT, STRING, array_of, map_of

section = Section("Patterns")

_RE2_GROUPS = 9


@section.function("like", "printable printable")
def _like(text: Value, pattern: Value) -> Value:
    """In Hive a backslash escapes only `%` and `_`."""
    if pattern.literal is not None and "\\" not in pattern.literal:
        return Value(f"({text} LIKE {pattern})", BOOLEAN)
    escaped = rf"regexp_replace(replace({pattern}, '\', '\\'), '\\(\\[%_])', '\1', 'g')"
    return Value(rf"({text} LIKE {escaped} ESCAPE '\')", BOOLEAN)


def _like_several(operator: str, text: Value, *patterns: Value) -> Value:
    return Value(fill(operator.join(_like(Value("$0", STRING), pattern).sql for pattern in patterns), text), BOOLEAN)


section.function("like any", "printable printable printable*")(partial(_like_several, " OR "))
section.function("like all", "printable printable printable*")(partial(_like_several, " AND "))


def _fastest(slow: Callable[..., Value], fast: Callable[[Pattern], str | None], *values: Value) -> Value:
    """`values` start with the text and the pattern. `fast` gives a template with the RE2 pattern in `$1`, if it can."""
    text, java, *others = values
    pattern = translate(java.literal) if java.literal is not None else None
    if not pattern or pattern.re2 is None or not (template := fast(pattern)):
        return slow(*values)
    fallback = slow("$0", java, *others)
    if pattern.unlike_re2:
        template = f"CASE WHEN regexp_matches($0, {quote(pattern.unlike_re2)}) THEN {fallback} ELSE {template} END"
    return Value(fill(template, text, quote(pattern.re2)), fallback.type)


@section.function("rlike, regexp", "string string")
def _rlike(text: Value, pattern: Value) -> Value:
    return _fastest(_matches, lambda found: found.re2 and "regexp_matches($0, $1)", text, pattern)


@in_python(BOOLEAN, STRING, STRING)
def _matches(text: str, pattern: str) -> bool:
    return bool(pattern and translate(pattern).python.search(text))


@section.function("regexp_extract", "printable printable int?")
def _regexp_extract(text: Value, pattern: Value, group: Value | None = None) -> Value:
    group = group or constant(1, INT)

    def fast(translated: Pattern) -> str | None:
        spelled = translated.re2 or ""
        if group.literal not in range(min(translated.python.groups, _RE2_GROUPS) + 1):
            return None
        if group.literal and re.search(r"\)[*+{]", spelled):  # RE2 may keep another turn of a repeated group
            return None
        found = f"regexp_extract($0, $1, {group})"
        if not (group.literal and re.search(r"\||\)\?", spelled)):
            return found
        # RE2 gives '' for a group that took no part, where Java gives NULL.
        return f"coalesce(nullif({found}, ''), if(NOT regexp_matches($0, $1), '', {_extract('$0', pattern, group)}))"

    return _fastest(_extract, fast, text, pattern, group)


@in_python(STRING, STRING, STRING, INT)
def _extract(text: str, pattern: str, group: int) -> str | None:
    if not (found := translate(pattern).python.search(text)):
        return ""
    if not 0 <= group <= found.re.groups:
        raise QueryError(f"The pattern {pattern!r} has no group {group}. Group 0 is the whole match.")
    return found[group]


@section.function("regexp_replace", "printable printable printable")
def _regexp_replace(text: Value, pattern: Value, replacement: Value) -> Value:
    def fast(translated: Pattern) -> str | None:
        if translated.may_be_empty or replacement.literal is None or translated.python.groups > _RE2_GROUPS:
            return None
        try:
            parts = replacement_parts(replacement.literal, translated.python.groups)
        except QueryError:
            return None  # Java objects only once something matches
        spelled = "".join(f"\\{part}" if isinstance(part, int) else part.replace("\\", r"\\") for part in parts)
        return f"regexp_replace($0, $1, {quote(spelled)}, 'g')"

    return _fastest(_replace, fast, text, pattern, replacement)


def _found(pattern: str, text: str) -> list[re.Match[str]]:
    """Python tries again for a longer match where an empty one was; Java moves on."""
    search, matches, position = translate(pattern).python.search, [], 0
    while position <= len(text) and (match := search(text, position)):
        if not match[0] and text[match.end() : match.end() + 1] > "\uffff":
            raise unsupported("an empty match before an emoji, which Java cuts in two")
        matches.append(match)
        position = match.end() + (not match[0])
    return matches


@in_python(STRING, STRING, STRING, STRING)
def _replace(text: str, pattern: str, replacement: str) -> str:
    pieces, end = [], 0
    for match in _found(pattern, text):
        parts = replacement_parts(replacement, match.re.groups)
        pieces += [text[end : match.start()], *(part if isinstance(part, str) else match[part] or "" for part in parts)]
        end = match.end()
    return "".join(pieces) + text[end:]


@section.function("split", "text text")
def _split(text: Value, pattern: Value) -> Value:
    def fast(translated: Pattern) -> str | None:
        if translated.plain:
            return f"string_split($0, {quote(translated.plain)})"
        looks_back = re.search(r"(?<!\[)\^|\\[AbB]", translated.re2 or "")  # DuckDB restarts after each piece
        return None if translated.may_be_empty or looks_back else "string_split_regex($0, $1)"

    return _fastest(_pieces, fast, text, pattern)


@in_python(array_of(STRING), STRING, STRING)
def _pieces(text: str, pattern: str) -> list[str]:
    pieces, end = [], 0
    for match in _found(pattern, text):
        if match.end():
            pieces.append(text[end : match.start()])
        end = match.end()
    return [*pieces, text[end:]]


@section.function("str_to_map", "string string? string?")
def _str_to_map(text: Value, between_pairs: Value | None = None, within_pair: Value | None = None) -> Value:
    marks = [between_pairs or constant(","), within_pair or constant(":")]
    entries = f"list_transform({_entries('$0', '$1', '$2')}, lambda pair: row(pair[1], pair[2]))"
    sql = f"coalesce(map_from_entries({entries}), MAP {{}})"
    if all(plain := [translate(mark.literal or "").plain or "" for mark in marks]):
        outer, inner = map(quote, plain)
        keys = f"list_transform(pairs, lambda pair: split_part(pair, {inner}, 1))"
        items = f"list_transform(pairs, lambda pair: substr(pair, nullif(strpos(pair, {inner}), 0) + length({inner})))"
        quick = f"CASE WHEN pairs[-1] <> '' AND list_unique(keys) = len(keys) THEN map(keys, {items}) ELSE {sql} END"
        sql = f"invoke(lambda pairs: invoke(lambda keys: {quick}, {keys}), string_split($0, {outer}))"
    return Value(fill(sql, text, *marks), map_of(STRING, STRING))


@in_python(array_of(array_of(STRING)), STRING, STRING, STRING)
def _entries(text: str, between_pairs: str, within_pair: str) -> list[list[str | None]]:
    matches = [match for match in _found(between_pairs, text) if match.end()]
    starts, ends = [0, *(match.end() for match in matches)], [*(match.start() for match in matches), len(text)]
    pairs = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    while matches and pairs and not pairs[-1]:
        pairs.pop()
    entries: dict[str, str | None] = {}
    for pair in pairs:
        mark = next((match for match in _found(within_pair, pair) if match.end()), None)
        entries[pair[: mark.start()] if mark else pair] = pair[mark.end() :] if mark else None
    return [list(entry) for entry in entries.items()]
