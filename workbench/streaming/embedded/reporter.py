"""A task's standard error: its log, and the counters and status that `reporter:` lines carry."""

import itertools
import re
from collections import Counter

from workbench import limits
from workbench.errors import LimitError
from workbench.streaming.embedded.records import whole_lines, with_line_feeds
from workbench.streaming.engine import TASK_COUNTERS

MOST_COUNTERS = 120
MOST_GROUPS = 50
_KEPT_LOG_BYTES = limits.MIB
_ALL_KEPT_LOGS_BYTES = 128 * limits.MIB
_STATUS_LENGTH = 512
_COUNTER = re.compile(r"counter:\s*([^,]*),([^,]*),([-+]?[0-9]{1,19})\s*")

Counts = Counter[tuple[str, str]]
"""By group and name."""


class TooManyCounters(Exception):
    pass


class Reporter:
    def __init__(self, prefix: str) -> None:
        self.counts: Counts = Counter()
        self.status = ""
        self._prefix = prefix.encode()
        self._log = bytearray()
        self._logged = 0

    def log(self, tasks: int = 1) -> str:
        """Its end, which is shorter where so many `tasks` have theirs kept that memory would run out."""
        kept = self._log[-min(_KEPT_LOG_BYTES, _ALL_KEPT_LOGS_BYTES // tasks) :]
        left_out = self._logged - len(kept)
        return (f"[{left_out:,} earlier bytes are left out]\n" if left_out else "") + kept.decode(errors="replace")

    def read(self, text: bytes) -> tuple[bytes, bool]:
        """Take in the whole lines. Returns the rest, and whether the task reported anything."""
        cut = whole_lines(text) or (len(text) if len(text) > _KEPT_LOG_BYTES else 0)
        block = with_line_feeds(text[:cut])
        reported = False
        if self._prefix in block:
            lines = block.splitlines(keepends=True)
            # Scripts repeat the same few reports, often for every record.
            reports = {line: times for line, times in Counter(lines).items() if line.startswith(self._prefix)}
            for line, times in reports.items():
                self._count(line[len(self._prefix) :].decode(errors="replace"), times)
            self._set_status(b"\n" + block)
            reported = bool(reports)
            block = b"".join(itertools.filterfalse(reports.__contains__, lines))
        self._append(block)
        return text[cut:], reported

    def _count(self, report: str, times: int) -> None:
        if (match := _COUNTER.fullmatch(report)) and -(2**63) <= int(match[3]) < 2**63:
            self.counts[_shortened(match[1], 128), _shortened(match[2], 64)] += int(match[3]) * times
            check_counters(self.counts)

    def _set_status(self, block: bytes) -> None:
        _, found, rest = block.rpartition(b"\n" + self._prefix + b"status:")
        if found:
            self.status = rest.partition(b"\n")[0].decode(errors="replace").strip()[:_STATUS_LENGTH]

    def _append(self, text: bytes) -> None:
        self._logged += len(text)
        self._log += text
        if len(self._log) > 2 * _KEPT_LOG_BYTES:
            del self._log[:-_KEPT_LOG_BYTES]
        if self._logged > limits.TASK_LOG_BYTES:
            raise LimitError(
                f"A task wrote more than the limit of {limits.TASK_LOG_BYTES // limits.MIB} MiB to its standard error. "
                f"It ends:\n{self.log()[-300:]}"
            )


def check_counters(counts: Counts) -> None:
    groups = [group for group, _ in counts if group != TASK_COUNTERS]
    if len(groups) > MOST_COUNTERS:
        raise TooManyCounters(f"Too many counters: {MOST_COUNTERS + 1} max={MOST_COUNTERS}")
    if len(set(groups)) > MOST_GROUPS:
        raise TooManyCounters(f"Too many counter groups: {MOST_GROUPS + 1} max={MOST_GROUPS}")


def _shortened(name: str, longest: int) -> str:
    return name if len(name) <= longest else name[: longest - 1]
