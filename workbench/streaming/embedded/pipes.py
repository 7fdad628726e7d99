"""Pipes that move bulk data with few wake-ups."""

import fcntl
import os
import select
import struct
import termios
import threading
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO

from workbench.limits import MIB

Chunk = bytes | memoryview

POLL_MILLISECONDS = 50
_NAP_MILLISECONDS = 2


class Pipe:
    def __init__(self) -> None:
        read_end, write_end = os.pipe()
        self.reader, self.writer = open(read_end, "rb", buffering=0), open(write_end, "wb", buffering=0)  # noqa: SIM115
        self.capacity = 64 * 1024
        with suppress(AttributeError, OSError):  # Only Linux has this, and only up to a quota.
            self.capacity = fcntl.fcntl(write_end, fcntl.F_SETPIPE_SZ, MIB)

    def waiting(self) -> int:
        """Bytes written and not yet read."""
        return int(struct.unpack("i", fcntl.ioctl(self.reader, termios.FIONREAD, bytes(4)))[0])

    def pace(self, end: FileIO, moved: int) -> None:
        """Scripts read and write 8 KiB at a time. Waking up for each would cost more than moving the data."""
        if self.capacity >= MIB and moved < self.capacity // 4:
            hanging_up = select.poll()
            hanging_up.register(end, 0)
            hanging_up.poll(_NAP_MILLISECONDS)

    def close(self) -> None:
        self.reader.close()
        self.writer.close()


class Feeder(threading.Thread):
    """Writes chunks to a pipe and closes it. They are computed on this thread, while the reader works."""

    def __init__(self, pipe: Pipe, chunks: Iterable[Chunk]) -> None:
        super().__init__(name="workbench-feeder")
        self.offered = 0
        """Bytes computed; `bytes` of them are written."""
        self.bytes = 0
        self.error: BaseException | None = None
        self._pipe = pipe
        self._chunks = chunks
        self._stopped = False

    def run(self) -> None:
        os.set_blocking(self._pipe.writer.fileno(), False)
        writable = select.poll()
        writable.register(self._pipe.writer, select.POLLOUT)
        try:
            for chunk in self._chunks:
                self.offered += len(chunk)
                rest = memoryview(chunk)
                while rest and not self._stopped:
                    written = self._pipe.writer.write(rest) or 0
                    self.bytes += written
                    if rest := rest[written:]:
                        self._pipe.pace(self._pipe.writer, written)
                        writable.poll(POLL_MILLISECONDS)
                if self._stopped:
                    return
        except BaseException as error:
            self.error = error
        else:
            self._pipe.writer.close()

    def stop(self) -> None:
        self._stopped = True
        self.join()
