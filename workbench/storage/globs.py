"""Hadoop's glob syntax: `*`, `?`, `[a-z]`, `[^a]`, `{a,b}`, and a backslash before a literal character."""

import errno
import itertools
import re

from workbench.storage.paths import path_error

_TOKEN = re.compile(r"\\.|\[[!^]?(?:\\.|[^\]\\])+\]|.", re.DOTALL)


def escape(path: str) -> str:
    """A pattern that matches only `path`."""
    return re.sub(r"[\\*?\[\]{},]", r"\\\g<0>", path)


def alternatives(pattern: str) -> list[str]:
    """The brace-free patterns that `pattern` stands for."""
    depth = 0
    cuts: list[int] = []
    for token in _TOKEN.finditer(pattern):
        depth += token[0] == "{"
        if depth == 1 and token[0] in ("{", ",", "}"):
            cuts.append(token.start())
        if token[0] == "}" and depth:
            depth -= 1
            if not depth:
                before, after = pattern[: cuts[0]], pattern[cuts[-1] + 1 :]
                choices = [pattern[start + 1 : end] for start, end in itertools.pairwise(cuts)]
                return [whole for choice in choices for whole in alternatives(before + choice + after)]
    if depth:
        raise path_error(errno.EINVAL, pattern, "The pattern has an unclosed '{'")
    return [pattern]


def matcher(name: str) -> str | re.Pattern[str]:
    """One brace-free path component: the name itself when it has no wildcard, else an expression."""
    tokens = _TOKEN.findall(name)
    if not any(token[0] in "*?[" for token in tokens):
        return "".join(token[-1] for token in tokens)
    try:
        return re.compile("".join(map(_expression, tokens)), re.DOTALL)
    except re.error:
        raise path_error(errno.EINVAL, name, "The pattern has an unclosed or backward '[...]'") from None


def _expression(token: str) -> str:
    if token.startswith("[") and len(token) > 1:
        negated = token[1] in "!^"
        members = re.findall(r"\\.|.", token[1 + negated : -1], re.DOTALL)
        return f"[{'^' * negated}{''.join(m if m == '-' else re.escape(m[-1]) for m in members)}]"
    return {"*": ".*", "?": ".", "[": "(?"}.get(token) or re.escape(token[-1])
