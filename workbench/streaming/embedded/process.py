"""Running a task's command: feeding it, reading it, and judging how it ended."""

import select
import subprocess
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from shutil import which

from workbench import limits
from workbench.errors import LimitError
from workbench.streaming.commands import split_command
from workbench.streaming.embedded.pipes import POLL_MILLISECONDS, Chunk, Feeder, Pipe
from workbench.streaming.embedded.records import whole_lines, with_line_feeds
from workbench.streaming.embedded.task import Gauge, Task
from workbench.streaming.embedded.warm import Fork
from workbench.streaming.engine import Stage
from workbench.streaming.guardian import process_group

BLOCK_BYTES = 2 * limits.MIB
"""Output is handed on in blocks of about this size, which sort within the processor's cache."""

_HADOOP_BUFFER = 128 * 1024
_HADOOP_PIPE = 64 * 1024


class Command:
    """One run of a mapper, combiner or reducer. Leaving the `with` block kills it and all that it started."""

    def __init__(self, task: Task, stage: Stage, command: str, chunks: Iterable[Chunk]) -> None:
        self._task = task
        self._stage = stage
        self._gauge = Gauge() if stage == "combiner" else task.gauge
        self._gauge.consumed = 0
        self._printed = 0
        self._unfinished_log = b""
        with ExitStack() as stack:
            self._stdin, self._stdout, self._stderr = (stack.enter_context(closing(Pipe())) for _ in range(3))
            self._feeder = Feeder(self._stdin, chunks)
            reaping = stack.enter_context(ExitStack())
            self._process = self._start(split_command(command), stack.enter_context(process_group()))
            reaping.callback(self._process.wait)
            stack.callback(self._process.kill)  # It may have left its group.
            self._stdout.writer.close()
            self._stderr.writer.close()
            self._feeder.start()
            reaping.callback(self._feeder.stop)
            self._resources = stack.pop_all()
        self._note_progress()

    def __enter__(self) -> "Command":
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def blocks(self) -> Generator[bytes, None, None]:
        """What the command prints, as whole LF-ended lines. Raises at the end if it failed."""
        pending: list[bytes] = []
        size = 0
        for data in self._output():
            pending.append(data)
            size += len(data)
            if size >= BLOCK_BYTES and (cut := whole_lines(data)):
                block = b"".join([*pending[:-1], data[:cut]])
                pending, size = [data[cut:]], len(data) - cut
                yield self._checked(with_line_feeds(block))
                self._note_progress()
            elif size > limits.RECORD_BYTES + BLOCK_BYTES + limits.MIB:
                limits.check_record(size, f"the {self._stage}'s output")
        self._finish()
        if block := with_line_feeds(b"".join(pending)):
            yield self._checked(block if block.endswith(b"\n") else block + b"\n")

    def _checked(self, block: bytes) -> bytes:
        if len(block) > limits.RECORD_BYTES:
            limits.check_record(max(map(len, block.split(b"\n"))), f"the {self._stage}'s output")
        return block

    def _start(self, words: list[str], group: int) -> subprocess.Popen[bytes] | Fork:
        task = self._task
        streams = [end.fileno() for end in (self._stdin.reader, self._stdout.writer, self._stderr.writer)]
        if fork := task.warm and task.warm.start(words, task.folder, task.env, group, streams):
            return fork
        program = str(task.folder / words[0])
        if "/" not in words[0]:
            program = which(program) or which(words[0], path=task.search_path) or program
        try:
            return subprocess.Popen(
                [program, *words[1:]],
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                cwd=task.folder,
                env=task.env,
                process_group=group,
            )
        except OSError as error:
            reason = f'Cannot run program "{words[0]}": error={error.errno}, {error.strerror}'
            raise task.failure(self._stage, reason) from None

    def _output(self) -> Iterator[bytes]:
        pipes = {pipe.reader.fileno(): pipe for pipe in (self._stdout, self._stderr)}
        readable = select.poll()
        for descriptor in pipes:
            readable.register(descriptor, select.POLLIN)
        while pipes:
            moved = 0
            for descriptor, _ in readable.poll(POLL_MILLISECONDS):
                pipe = pipes[descriptor]
                data = pipe.reader.read(pipe.waiting() or 1)
                moved += len(data)
                if not data:
                    readable.unregister(descriptor)
                    del pipes[descriptor]
                elif pipe is self._stderr:
                    self._read_log(data)
                else:
                    self._count_printed(len(data))
                    yield data
            self._supervise()
            if moved and self._stderr.capacity == self._stdout.capacity:
                self._stdout.pace(self._stdout.reader, moved)

    def _read_log(self, data: bytes) -> None:
        self._unfinished_log, reported = self._task.reporter.read(self._unfinished_log + data)
        if reported:
            self._note_progress()

    def _count_printed(self, size: int) -> None:
        self._printed += size
        self._note_progress()
        if self._printed > limits.TASK_OUTPUT_BYTES + limits.TASK_OUTPUT_RATIO * self._feeder.bytes:
            raise LimitError(
                f"The {self._stage} printed {self._printed // limits.MIB:,} MiB for {self._feeder.bytes:,} bytes of "
                "input, which is past the embedded engine's limit. Does it loop without end?"
            )

    def _note_progress(self) -> None:
        self._last_progress = time.monotonic()
        self._consumed = self._feeder.bytes - self._stdin.waiting()
        self._gauge.consumed = self._consumed / max(self._feeder.offered, 1)

    def _supervise(self) -> None:
        self._task.check_cancelled()
        if self._feeder.error:
            raise self._feeder.error
        if self._feeder.bytes - self._stdin.waiting() != self._consumed:
            self._note_progress()
        elif 0 < self._task.timeout < time.monotonic() - self._last_progress:
            self._flush_log()
            raise self._task.failure(self._stage, f"task timeout set: {self._task.timeout:g}s, taskTimedOut: true")

    def _flush_log(self) -> None:
        if self._unfinished_log:
            self._read_log(b"\n")

    def _finish(self) -> None:
        self._flush_log()
        pause = 0.0001
        while (code := self._process.poll()) is None:
            time.sleep(pause := min(2 * pause, POLL_MILLISECONDS / 1000))
            self._supervise()
        if code and self._task.check_exit_code:
            code = code if code > 0 else 128 - code
            raise self._task.failure(self._stage, f"subprocess failed with code {code}", code)
        if self._left_too_much_unread():
            raise self._task.failure(self._stage, "Broken pipe: subprocess exited successfully")

    def _left_too_much_unread(self) -> bool:
        """Hadoop fails a command that stops reading, unless only the last buffer's flush runs into that."""
        readable = select.poll()
        readable.register(self._stdin.reader, select.POLLIN)
        unread = 0
        while unread <= _HADOOP_BUFFER + _HADOOP_PIPE:
            self._supervise()
            if readable.poll(POLL_MILLISECONDS):
                if not (data := self._stdin.reader.read(_HADOOP_PIPE)):
                    return unread > self._feeder.bytes % _HADOOP_BUFFER + _HADOOP_PIPE
                unread += len(data)
        return True
