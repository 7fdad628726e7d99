"""Everything around an engine's run that is the same on both back ends."""

import re
import time
from dataclasses import replace

from workbench.errors import UsageError
from workbench.progress import Progress
from workbench.signals import exiting_on_sigterm
from workbench.storage.filesystem import FileSystem
from workbench.storage.scratch import Scratch
from workbench.streaming import properties
from workbench.streaming.commands import FUNCTION_BUNDLE
from workbench.streaming.diagnosis import diagnose
from workbench.streaming.engine import Engine, TaskFailure
from workbench.streaming.guardian import temporary_folder
from workbench.streaming.inputs import absolute_pattern, list_input_files
from workbench.streaming.job import Job, Shipped
from workbench.streaming.outputs import check_output
from workbench.streaming.request import StreamRequest, to_job
from workbench.streaming.result import JobResult
from workbench.streaming.shipping import shipped_uri
from workbench.streaming.staging import stage

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class JobRunner:
    def __init__(self, fs: FileSystem, engine: Engine, *, python: str, scratch: Scratch, progress: Progress) -> None:
        self._fs = fs
        self._engine = engine
        self._python = python
        self._scratch = scratch
        self._progress = progress

    def close(self) -> None:
        self._engine.close()

    def stream(self, request: StreamRequest) -> JobResult:
        if any(map(callable, (request.mapper, request.combiner, request.reducer))):
            from workbench.streaming.stages.functions import as_commands

            request = as_commands(request, self.keep_bundle)
        output = self._scratch.new_path(request.name or "job") if request.output is None else request.output
        return self.run(to_job(request, self._fs, output), overwrite=request.overwrite)

    def keep_bundle(self, bundle: bytes) -> str:
        """In scratch space, so that the job's Hadoop command can be run again for as long as the session lasts."""
        folder = self._scratch.new_path("functions")
        self._fs.store.make_directories(folder, private=True)  # A pickled function holds whatever it refers to.
        self._fs.store.create(f"{folder}/{FUNCTION_BUNDLE}", [bundle])
        return shipped_uri(Shipped(f"{folder}/{FUNCTION_BUNDLE}", FUNCTION_BUNDLE, remote=True))

    def run(self, job: Job, overwrite: bool = False) -> JobResult:
        """The output appears whole or not at all, and an earlier one stays until then."""
        started = time.monotonic()
        fs = self._fs
        _check_arguments(job)
        job = replace(
            job, inputs=tuple(absolute_pattern(fs, text) for text in job.inputs), output=fs.absolute(job.output)
        )
        with exiting_on_sigterm(), temporary_folder() as folder:
            staged = stage(job, fs, self._python, folder / "staged")
            check_output(fs, job, overwrite)
            list_input_files(fs, job)
            with fs.replacing(job.output, overwrite=overwrite) as draft:
                try:
                    outcome = self._engine.run(replace(staged, output=draft), self._progress)
                except TaskFailure as failure:
                    raise diagnose(failure, job) from None
                check_output(fs, job, overwrite)  # Someone may have put files there meanwhile.
        return JobResult(
            job=replace(staged, shipped=job.shipped),
            job_id=outcome.job_id,
            elapsed=time.monotonic() - started,
            counters=outcome.counters,
            tasks=outcome.tasks,
            logs=outcome.logs,
            fs=fs,
        )


def _check_arguments(job: Job) -> None:
    if not job.inputs:
        raise UsageError("A job needs at least one input.")
    if job.reducers < 0 or properties.Properties(job.conf).integer(properties.MAPPERS, 0) < 0:
        raise UsageError("The numbers of mappers and reducers cannot be negative.")
    if "\0" in "".join(job.stages.values()) or any("=" in name for name in job.conf):
        raise UsageError("Hadoop cannot pass on a NUL character in a command, or `=` in a property's name.")
    for text in (*job.conf, *job.conf.values(), *job.env, *job.env.values(), *job.inputs, job.output):
        if character := _NOT_XML.search(text):
            raise UsageError(
                f"Hadoop keeps a job's settings in XML, which cannot hold the {character[0]!r} in {text!r}. "
                "To separate output fields with it, print it from the script and set stream.reduce.output=keyonlytext."
            )
