"""Runs a job on YARN: sends its files to HDFS, submits it and follows it to its end."""

import dataclasses
import hashlib
import os
import uuid
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

from workbench.errors import ServiceError
from workbench.progress import Progress
from workbench.settings import ENVIRONMENT_NAME, Profile
from workbench.storage.filesystem import FileSystem
from workbench.storage.scratch import Scratch
from workbench.storage.store import FileStatus
from workbench.streaming import properties
from workbench.streaming.arguments import to_arguments
from workbench.streaming.engine import Outcome
from workbench.streaming.inputs import list_input_files
from workbench.streaming.job import Job, Shipped
from workbench.streaming.shipping import parse_shipped, shipped_uri, without_clashes
from workbench.streaming.splits import text_splits
from workbench.streaming.yarn.client import submit
from workbench.streaming.yarn.guard import guarding
from workbench.streaming.yarn.history import outcome
from workbench.streaming.yarn.rest import YarnApi
from workbench.streaming.yarn.watching import Watcher

_USUAL_STAGING = ("/tmp/hadoop-yarn/staging", "/user")


class YarnEngine:
    def __init__(self, profile: Profile, fs: FileSystem, scratch: Scratch) -> None:
        assert profile.yarn is not None
        self._settings = profile.yarn
        self._fs = fs
        self._scratch = scratch
        self._api = YarnApi(profile.yarn)

    def run(self, job: Job, progress: Progress) -> Outcome:
        self._api.metrics()  # Java's client would knock at a closed port for a quarter of an hour.
        tag = f"workbench-{uuid.uuid4().hex}"
        folder = self._scratch.new_path("job-files")
        files = list_input_files(self._fs, job)
        with ExitStack() as leftovers:
            leftovers.callback(self._remove, folder)
            job = self._configured(self._uploaded(job, folder), tag)
            with guarding(self._api, tag):
                submit(self._settings, to_arguments(job))
                watcher = Watcher(self._api, job, tag)
                for staging in _USUAL_STAGING:  # A job clears its own, unless it is killed.
                    leftovers.callback(self._remove, f"{staging}/{self._settings.user}/.staging/{watcher.job_id}")
                application = watcher.wait(progress)
        return outcome(self._api, application, _file_of_each_mapper(job, files))

    def close(self) -> None:
        """Nothing runs between jobs."""

    def _remove(self, path: str) -> None:
        with suppress(OSError, ServiceError):
            self._fs.store.delete(path)

    def _configured(self, job: Job, tag: str) -> Job:
        queue = {"mapreduce.job.queuename": self._settings.queue} if self._settings.queue else {}
        conf = properties.with_current_names(self._settings.conf.items()) | queue | dict(job.conf)

        def append(name: str, value: str) -> None:
            conf[name] = ",".join(filter(None, (conf.get(name), value)))

        append("mapreduce.job.tags", tag)
        conf["mapreduce.framework.name"] = "yarn"  # A client that lacks mapred-site.xml would run the job itself.
        conf.setdefault(properties.JOB_NAME, "workbench")
        # What -files and -archives come to in the end. Those options fail on a name with a space in it.
        for item in job.shipped:
            append(f"mapreduce.job.cache.{'archives' if item.archive else 'files'}", shipped_uri(item))
        return dataclasses.replace(job, conf=conf, shipped=())

    def _uploaded(self, job: Job, folder: str) -> Job:
        """The machine that submits may be another, so it takes every file from HDFS."""

        def in_hdfs(item: Shipped) -> Shipped:
            if item.remote:
                return item
            target = f"{folder}/{uuid.uuid4().hex[:8]}/{Path(item.source).name}"
            return dataclasses.replace(item, source=self._fs.put(item.source, target), remote=True)

        self._fs.store.make_directories(folder, private=True)  # A pickled function holds whatever it refers to.
        options = dict(job.java_options)
        if self._settings.submit and "-libjars" in options:
            options["-libjars"] = ",".join(
                shipped_uri(in_hdfs(parse_shipped(jar))) if os.path.exists(jar) else jar
                for jar in options["-libjars"].split(",")
            )
        shipped = without_clashes([*map(in_hdfs, job.shipped), *self._environment])
        return dataclasses.replace(job, shipped=shipped, java_options=options)

    @cached_property
    def _environment(self) -> tuple[Shipped, ...]:
        """Uploaded once under its checksum, so the nodes can keep their unpacked copy between sessions."""
        if self._settings.environment is None:
            return ()
        archive = parse_shipped(self._settings.environment)
        path = archive.source
        if not archive.remote:
            with open(archive.source, "rb") as file:
                checksum = hashlib.file_digest(file, "sha256").hexdigest()[:16]
            suffix = ".tar.gz" if path.endswith(".tar.gz") else Path(path).suffix
            path = f"{self._fs.home}/workbench/environments/{checksum}{suffix}"
            with suppress(FileExistsError):
                self._fs.put(archive.source, path)
        return (Shipped(path, ENVIRONMENT_NAME, remote=True, archive=True),)


def _file_of_each_mapper(job: Job, files: list[FileStatus]) -> list[str]:
    """JobHistory does not record it, but Hadoop numbers its usual splits from the longest to the shortest."""
    return [] if job.input_format else [split.path for split in text_splits(job, files)]
