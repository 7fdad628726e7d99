"""Which files a job reads."""

import os
import re

from workbench.storage import globs, paths
from workbench.storage.filesystem import FileSystem
from workbench.storage.store import FileStatus
from workbench.streaming.failures import MissingInputError, SubmissionError
from workbench.streaming.job import Job
from workbench.streaming.properties import Properties

RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive"
_IGNORE_SUBDIRECTORIES = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"


def split_patterns(text: str) -> list[str]:
    """Cut at the commas outside braces."""
    patterns, depth = [""], 0
    for character in text:
        depth += (character == "{") - (character == "}")
        if character == "," and depth <= 0:
            patterns.append("")
        else:
            patterns[-1] += character
    return patterns


def literal_pattern(path: str) -> str:
    """A pattern that matches only `path`. Hadoop cuts at a comma even after a backslash, but not within braces."""
    return re.sub(r"\\.", lambda escape: r"{\,}" if escape[0] == r"\," else escape[0], globs.escape(path))


def absolute_pattern(fs: FileSystem, pattern: str) -> str:
    return paths.absolute(pattern, literal_pattern(fs.home))


def list_input_files(fs: FileSystem, job: Job) -> list[FileStatus]:
    """In Hadoop's order. A file that is named twice is read twice."""
    conf = Properties(job.conf)
    files = []
    for pattern in job.inputs:
        matches = [match for match in fs.matches(pattern) if not paths.is_hidden(match.path)]
        if not matches:
            raise MissingInputError(_missing(fs, pattern))
        for match in matches:
            if conf.flag(RECURSIVE):
                files += fs.data_files(match.path)
                continue
            for entry in fs.entries(match.path) if match.is_dir else [match]:
                if paths.is_hidden(entry.path) or (entry.is_dir and conf.flag(_IGNORE_SUBDIRECTORIES)):
                    continue
                if entry.is_dir:
                    raise SubmissionError(
                        f"Not a file: the input {match.path} holds the directory {entry.name}. "
                        f"Name the files with a pattern, or set {RECURSIVE}=true."
                    )
                files.append(entry)
    return files


def _missing(fs: FileSystem, pattern: str) -> str:
    message = f"Input path does not exist: {pattern}."
    if fs.matches(pattern):
        return f"{message} Hadoop skips names that start with `_` or `.`."
    local = pattern.removeprefix(f"{fs.home}/")
    if os.path.exists(local):
        return (
            f"{message} {local} is on this machine, but jobs read the profile's file system: "
            "copy it there with `wb.fs.put` or `workbench fs -put`."
        )
    return message
