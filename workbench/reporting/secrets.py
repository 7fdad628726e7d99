"""Keeping passwords that were given as parameters out of what a report stores."""

import re
from collections.abc import Mapping
from typing import Any

HIDDEN = "(hidden)"
_SECRET_NAME = re.compile(
    r"(^|_)(passwd|passphrase|pwd|secrets?|token|credentials?|(api|access|private|secret)_?key(_id)?)$"
    r"|password|secret_|^(db|hive|user)_pass$",
    re.IGNORECASE,
)
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/\s]+)@|[?&;](?:password|token|secret|api_?key)=([^&;\s]+)", re.I)
# Shorter ones turn up in ordinary words and numbers, so they are hidden only where the parameter itself is shown.
_SHORTEST_SOUGHT = 6


def public(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _public(name, value) for name, value in parameters.items()}


def without_secrets(document: Any, parameters: Mapping[str, Any]) -> Any:
    """A copy of JSON data in which no secret among `parameters` appears."""
    secrets: list[str] = []
    _public("", dict(parameters), secrets)
    sought = sorted((secret for secret in secrets if len(secret) >= _SHORTEST_SOUGHT), key=len, reverse=True)
    return _replaced(document, re.compile("|".join(map(re.escape, sought)))) if sought else document


def _public(name: str, value: Any, found: list[str] | None = None) -> Any:
    found = [] if found is None else found
    if isinstance(value, dict):
        return {key: _public(name if _SECRET_NAME.search(name) else str(key), v, found) for key, v in value.items()}
    if isinstance(value, list):
        return [_public(name, item, found) for item in value]
    if value and not isinstance(value, bool) and _SECRET_NAME.search(name):
        found.append(str(value))
        return HIDDEN
    if isinstance(value, str):
        for match in reversed(list(_PASSWORD_IN_URL.finditer(value))):
            start, end = match.span(match.lastindex or 0)
            found.append(value[start:end])
            value = value[:start] + HIDDEN + value[end:]
    return value


def _replaced(value: Any, secret: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        kept = ("image/png", "image/jpeg", "cell_type", "output_type")
        return type(value)({key: item if key in kept else _replaced(item, secret) for key, item in value.items()})
    if isinstance(value, list):
        return [_replaced(item, secret) for item in value]
    return secret.sub(HIDDEN, value) if isinstance(value, str) else value
