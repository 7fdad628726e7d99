"""`workbench fs`: the spelling and exit statuses of `hdfs dfs`."""

import sys
from collections.abc import Callable
from typing import NamedTuple

import workbench
from workbench.cli.fs_shell import Shell

_USAGE_STATUS = 255


class Command(NamedTuple):
    action: Callable[..., None]
    flags: str
    operands: str
    summary: str

    def usage(self, verb: str) -> str:
        return " ".join([f"-{verb}", *(f"[-{flag}]" for flag in self.flags.split()), self.operands])


_PUT = Command(Shell.put, "f d", "LOCAL... [PATH]", "Upload; `-` is standard input. -f overwrites.")
_GET = Command(Shell.get, "f ignoreCrc", "PATH... [LOCAL]", "Download. -f overwrites.")
COMMANDS = {
    "ls": Command(
        Shell.ls,
        "C d h R t S r",
        "[PATH...]",
        "List. -C paths only, -d not inside, -R all the way down, -h readable sizes; -t -S -r sort.",
    ),
    "mkdir": Command(Shell.mkdir, "p", "PATH...", "Create directories; -p also their parents."),
    "put": _PUT,
    "copyFromLocal": _PUT,
    "get": _GET,
    "copyToLocal": _GET,
    "getmerge": Command(Shell.getmerge, "nl skip-empty-file", "PATH... LOCAL", "Join files into one local file."),
    "cat": Command(Shell.cat, "ignoreCrc", "PATH...", "Print files."),
    "text": Command(Shell.cat, "ignoreCrc", "PATH...", "Print files, decompressed."),
    "head": Command(Shell.head, "", "PATH...", "Print the first kilobyte."),
    "tail": Command(Shell.head, "", "PATH...", "Print the last kilobyte."),
    "cp": Command(Shell.cp, "f d", "PATH... TARGET", "Copy. -f overwrites."),
    "mv": Command(Shell.mv, "", "PATH... TARGET", "Move or rename."),
    "rm": Command(
        Shell.rm, "f r R skipTrash", "PATH...", "Delete for good; -r directories too; -f ignores missing ones."
    ),
    "rmdir": Command(Shell.rmdir, "", "PATH...", "Delete empty directories."),
    "touchz": Command(Shell.touchz, "", "PATH...", "Create empty files."),
    "du": Command(Shell.du, "s h v", "[PATH...]", "Show sizes: summed, readable, with a header."),
    "test": Command(Shell.test, "e d f s z", "PATH", "Exit 0 if it exists, is a directory, a file, not empty, empty."),
}


def main(arguments: list[str]) -> int:
    first, *rest = arguments or [""]
    verb = first.removeprefix("-")
    if verb not in COMMANDS:
        asked = verb in ("-help", "help", "h", "usage")
        lines = [f"  {command.usage(name)}\n      {command.summary}" for name, command in COMMANDS.items()]
        unknown = [f"{first}: Unknown command"] if first and not asked else []
        print(*unknown, "Usage: workbench fs COMMAND", *lines, sep="\n", file=sys.stdout if asked else sys.stderr)
        return 0 if asked else _USAGE_STATUS
    command = COMMANDS[verb]
    flags, operands = _split(rest, command.flags.split())
    if problem := _misuse(command, flags, operands):
        print(f"-{verb}: {problem}\nUsage: workbench fs {command.usage(verb)}", file=sys.stderr)
        return _USAGE_STATUS
    with workbench.connect() as wb:
        shell = Shell(wb.fs, verb, flags)
        with shell.reporting():
            command.action(shell, *operands)
    return shell.status


def _split(words: list[str], known: list[str]) -> tuple[set[str], list[str]]:
    flags: set[str] = set()
    for position, word in enumerate(words):
        if word == "--" or word == "-" or not word.startswith("-"):
            return flags, words[position + (word == "--") :]
        # Hadoop wants `-r -f`; people type `-rf`.
        flags |= set(word[1:]) if set(word[1:]) <= set(known) else {word[1:]}
    return flags, []


def _misuse(command: Command, flags: set[str], operands: list[str]) -> str | None:
    if unknown := sorted(flags - set(command.flags.split())):
        return f"Illegal option -{unknown[0]}"
    if len(operands) < sum(not word.startswith("[") for word in command.operands.split()):
        return "Not enough arguments"
    if command.action is Shell.test and (len(flags), len(operands)) != (1, 1):
        return "One test flag and one path are needed"
    return None
