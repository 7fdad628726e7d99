"""The parts of a URL, as `java.net.URL` finds them."""

from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.values import Value, fill, refuse_at_run_time
from workbench.hive.types import STRING

section = Section("URLs")

_USUAL = r"(?i:https?|ftp)://([^/?#@\s]*@)?[\w.\x{a1}-\x{10ffff}-]*(:\d{1,9})?([/?#]([^\x00-\x1f]*[^\x00- ])?)?"
_KNOWN_TO_JAVA = r"(?i)^[\x00- ]*(https?|ftp|file|jar|jrt|jmod|mailto|url):"
_REFUSAL = refuse_at_run_time("parse_url on an unusual URL, such as one of a file or with blanks around it")
_NO_SUCH_KEY = refuse_at_run_time("parse_url with punctuation in the key, which Hive takes for a regular expression")


def _after(mark: str, text: str) -> str:
    return f"invoke(lambda whole: substr(whole, nullif(strpos(whole, '{mark}'), 0) + 1), {text})"


def _before(mark: str, text: str) -> str:
    return f"invoke(lambda whole: left(whole, strpos(whole || '{mark}', '{mark}') - 1), {text})"


_AUTHORITY = "substr(regexp_extract($0, '//[^/?#]*'), 3)"
_FILE = _before("#", "substr($0, length(regexp_extract($0, '^[^/]*//[^/?#]*')) + 1)")
_PARTS = {
    "PROTOCOL": f"lower({_before(':', '$0')})",
    "AUTHORITY": _AUTHORITY,
    "USERINFO": f"CASE WHEN contains({_AUTHORITY}, '@') THEN {_before('@', _AUTHORITY)} END",
    "HOST": _before(":", f"invoke(lambda whole: substr(whole, strpos(whole, '@') + 1), {_AUTHORITY})"),
    "PATH": _before("?", _FILE),
    "FILE": _FILE,
    "QUERY": _after("?", _before("#", "$0")),
    "REF": _after("#", "$0"),
}
_PAIR = f"regexp_extract({_PARTS['QUERY']}, '(?:&|^)' || $2 || '=[^&]*')"
_PARAMETER = rf"CASE WHEN regexp_matches($2, '[^\pL\d_.-]') THEN {_NO_SUCH_KEY} ELSE {_after('=', _PAIR)} END"


@section.function("parse_url", "printable printable printable?")
def parse_url(url: Value, part: Value, key: Value | None = None) -> Value:
    parts = {"QUERY": _PARAMETER} if key else _PARTS
    branches = " ".join(f"WHEN '{name}' THEN {sql}" for name, sql in parts.items())
    found = parts.get(part.literal) or f"CASE $1 {branches} END"
    otherwise = f"WHEN regexp_matches($0, '{_KNOWN_TO_JAVA}') THEN {_REFUSAL}"
    template = f"CASE WHEN regexp_full_match($0, '{_USUAL}') THEN {found} {otherwise} END"
    return Value(fill(template, url, part, key or ""), STRING)
