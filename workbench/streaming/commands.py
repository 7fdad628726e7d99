"""A stage's command line, which Hadoop cuts into words without a shell."""

import re
from collections.abc import Iterable

from workbench.errors import UsageError

FUNCTION_BUNDLE = "workbench-task.zip"
"""The shipped program that runs the stages that are Python functions."""

BUNDLE_MARK = b"workbench "
"""Starts a bundle's zip comment. Its task runner's checksum follows, and then the modules that every task imports."""

_WORD = re.compile(r"""'([^']*)'?|"([^"]*)"?|([^ '"]+)""")
_JAVA_CLASS = re.compile(r"([a-z][a-z0-9_]*\.){2,}[A-Z][\w$]+")
_PYTHON = re.compile(r"(python|pypy)[0-9.]*")
_OTHER_INTERPRETERS = {"sh", "bash", "dash", "zsh", "perl", "ruby", "Rscript", "node", "php", "awk", "gawk", "mawk"}


def split_command(command: str) -> list[str]:
    """Words end at spaces and at each opening or closing quote. There are no escapes, and no empty words."""
    return [word for match in _WORD.findall(command) if (word := "".join(match))]


def join_command(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def is_java_class(command: str) -> bool:
    return _JAVA_CLASS.fullmatch(command) is not None


def is_built_in(stage: str, command: str) -> bool:
    """Whether Hadoop runs this stage itself, with no process."""
    return is_java_class(command) or (stage == "reducer" and command.lower() == "aggregate")


def is_python(program: str) -> bool:
    return _PYTHON.fullmatch(program.rpartition("/")[2]) is not None


def script_position(words: list[str]) -> int | None:
    """Which word would be the script: the first, or an interpreter's first operand. None for inline code."""
    program = words[0].rpartition("/")[2]
    if program == "env":
        start = next((at for at, word in enumerate(words) if at and "=" not in word and word[0] != "-"), None)
        inner = None if start is None else script_position(words[start:])
        return None if start is None or inner is None else start + inner
    if not is_python(program) and program not in _OTHER_INTERPRETERS:
        return 0
    if program.endswith("awk"):
        return words.index("-f") + 1 if "-f" in words[:-1] else None
    inline = "[cm]" if is_python(program) else "c" if program.endswith("sh") else "[eEr]"
    for at, word in enumerate(words[1:], 1):
        if re.fullmatch(rf"-[a-zA-Z]*{inline}", word):
            return None
        if not word.startswith("-") and not (is_python(program) and words[at - 1] in ("-W", "-X")):
            return at
    return None


def _quoted(word: str) -> str:
    if not word or ("'" in word and '"' in word):
        raise UsageError(
            f"Hadoop cannot pass {word!r} to a command: a word can't be empty or hold both kinds of quote."
        )
    if '"' in word:
        return f"'{word}'"
    return f'"{word}"' if " " in word or "'" in word else word
