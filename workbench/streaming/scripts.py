"""How a script should be started, judging by its first bytes and its name."""

import ast
import codecs
import posixpath
import shutil
import warnings

from workbench.streaming.commands import is_python

SYSTEM_PATH = "/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin"
"""A container's PATH is the shell's built-in one, not the submitter's."""

SAMPLE_BYTES = 1 << 20

INTERPRETERS = {
    ".py": ["python"],
    ".sh": ["sh"],
    ".awk": ["awk", "-f"],
    ".pl": ["perl"],
    ".rb": ["ruby"],
    ".r": ["Rscript"],
    ".js": ["node"],
}


def is_text(content: bytes) -> bool:
    return b"\0" not in content[:4096]


def with_unix_text(content: bytes) -> bytes:
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n" if b"\n" in content else b"\r", b"\n")


def interpreter_for(name: str, content: bytes) -> list[str]:
    """The words to put before a script: none if its shebang will do. `python` stands for the job's Python."""
    content = with_unix_text(content)
    if not is_text(content):
        return []
    if not content.startswith(b"#!"):
        by_suffix = INTERPRETERS.get(posixpath.splitext(name)[1].lower())
        return by_suffix or (["python"] if _imports_modules(content) else ["sh"])
    words = content[2:].partition(b"\n")[0].decode(errors="replace").split()
    if words and posixpath.basename(words[0]) == "env":
        words = [word for word in words[1:] if word != "-S"]
    if not words or not is_python(words[0]):
        return []
    # Python 3 could give another answer than the Python 2 that a script asks for and has.
    wants_other = posixpath.basename(words[0]).startswith(("python2", "pypy"))
    return words if wants_other and shutil.which(words[0], path=SYSTEM_PATH) else ["python", *words[1:]]


def _imports_modules(content: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(ast.parse(content)))
    except (SyntaxError, ValueError):
        return False
