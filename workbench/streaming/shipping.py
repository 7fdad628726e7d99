"""How users name the files that go with a job: `path`, `path#alias`, or either as a URI."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import quote, unquote

from workbench.errors import UsageError
from workbench.streaming.job import Shipped

# YARN links shipped files from a shell script, in double quotes, and lists them with commas.
UNSHIPPABLE = re.compile(r'[/$`"\\,:\x00-\x1f]')

_URI = re.compile(r"(?P<scheme>[a-zA-Z][a-zA-Z0-9+.-]*):(//[^/]*)?(?P<path>/.*)", re.DOTALL)


def parse_shipped(spec: str, *, archive: bool = False, remote: bool = False) -> Shipped:
    """`remote` says where a path with no scheme is."""
    location, alias = spec, ""
    if remote or not os.path.exists(spec):
        location, _, alias = spec.rpartition("#") if "#" in spec else (spec, "", "")
    if uri := _URI.fullmatch(location):
        if uri["scheme"] not in ("file", "hdfs", "webhdfs"):
            raise UsageError(f"Cannot ship {spec}: name a file on this machine, or one in HDFS as hdfs:///path.")
        location, remote = unquote(uri["path"]), uri["scheme"] != "file"
    elif not remote and not os.path.exists(location):
        location = os.path.expanduser(unquote(location))
    if not location:
        raise UsageError(f"Cannot ship {spec!r}: it has no path.")
    source = location if remote else os.path.abspath(location)
    return Shipped(source, unquote(alias) or posixpath.basename(source.rstrip("/")), remote, archive)


def shipped_uri(item: Shipped) -> str:
    scheme = "hdfs://" if item.remote else "file://"
    alias = "" if item.name == posixpath.basename(item.source) else f"#{quote(item.name)}"
    return scheme + quote(item.source) + alias


def shipped_path(items: Iterable[Shipped], local: str) -> str | None:
    """What a task calls this machine's file, if it is shipped, by itself or in a folder."""
    path = PurePath(os.path.abspath(os.path.expanduser(local)))
    for item in items:
        if not item.remote and not item.archive and path.is_relative_to(item.source):
            return str(item.name / path.relative_to(item.source))
    return None


def without_clashes(items: Iterable[Shipped]) -> tuple[Shipped, ...]:
    """The first to claim a name keeps it."""
    by_name: dict[str, Shipped] = {}
    for item in items:
        by_name.setdefault(item.name, item)
    return tuple(by_name.values())
