"""The embedded engine: a job's map tasks, its shuffle and its reduce tasks, on this machine's cores."""

import itertools
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from workbench import limits
from workbench.errors import LimitError
from workbench.progress import Progress
from workbench.storage.filesystem import FileSystem
from workbench.streaming import classes, properties
from workbench.streaming.embedded.mapping import MapTask
from workbench.streaming.embedded.plan import Plan
from workbench.streaming.embedded.reading import UnreadableInput, splits_by_lines
from workbench.streaming.embedded.reducing import ReduceTask
from workbench.streaming.embedded.reporter import Counts, Reporter, TooManyCounters, check_counters
from workbench.streaming.embedded.scheduling import run_tasks
from workbench.streaming.embedded.shuffle import Shuffle
from workbench.streaming.embedded.task import Gauge, Task
from workbench.streaming.embedded.warm import WarmStarts
from workbench.streaming.embedded.workspace import Workspace, env_settings, property_env
from workbench.streaming.engine import TASK_COUNTERS, Outcome, TaskFailure, TaskReport
from workbench.streaming.guardian import temporary_folder
from workbench.streaming.inputs import list_input_files
from workbench.streaming.job import Job
from workbench.streaming.splits import Split, in_task_order, splits_by_size

Phase = Literal["map", "reduce"]


class EmbeddedEngine:
    def __init__(self, fs: FileSystem) -> None:
        self._fs = fs
        self._started = time.time_ns() // 10**6
        self._numbers = itertools.count(1)
        self._warm = WarmStarts()

    def run(self, job: Job, progress: Progress) -> Outcome:
        plan = Plan(job)
        splits = self._splits(plan)
        self._fs.mkdir(job.output)
        output = self._fs.local_path(job.output)
        with temporary_folder() as folder, closing(Shuffle(plan.routing.sorter, output)) as shuffle:
            workspace = Workspace(self._fs, job.shipped, folder)
            stamp = f"{self._started}_{next(self._numbers):04}"
            run = _JobRun(self._fs, plan, stamp, splits, workspace, shuffle, self._warm)
            with progress("map") as advance:
                finished = run_tasks(run.map, [split.length for split in splits], run.cancelled, advance)
            if plan.reducers:
                with progress("reduce") as advance:
                    sizes = [shuffle.sizes[partition] for partition in range(plan.reducers)]
                    finished += run_tasks(run.reduce, sizes, run.cancelled, advance)
        if plan.conf.flag("mapreduce.fileoutputcommitter.marksuccessfuljobs", True):
            (output / "_SUCCESS").touch()
        return Outcome(
            job_id=run.job_id,
            counters=_totals(finished),
            tasks=[task.report for task in finished],
            logs={task.report.id: task.log for task in finished},
        )

    def close(self) -> None:
        self._warm.close()

    def _splits(self, plan: Plan) -> list[Split]:
        files = list_input_files(self._fs, plan.job)
        if plan.input_format == classes.N_LINE_INPUT:
            lines = max(plan.conf.integer("mapreduce.input.lineinputformat.linespermap", 1), 1)
            by_file = (splits_by_lines(self._fs.local_path(file.path), file.path, lines) for file in files)
            splits: Iterator[Split] = itertools.chain.from_iterable(by_file)
        else:
            splits = splits_by_size(plan.job, files)
        ordered = in_task_order(itertools.islice(splits, limits.JOB_TASKS + 1))
        if len(ordered) + plan.reducers > limits.JOB_TASKS:
            raise LimitError(f"This job needs more than the embedded engine's limit of {limits.JOB_TASKS:,} tasks.")
        return ordered


@dataclass(frozen=True)
class _Finished:
    report: TaskReport
    counts: Counts
    log: str


class _JobRun:
    def __init__(
        self,
        fs: FileSystem,
        plan: Plan,
        stamp: str,
        splits: list[Split],
        workspace: Workspace,
        shuffle: Shuffle,
        warm: WarmStarts,
    ) -> None:
        self.job_id = f"job_{stamp}"
        self.cancelled = threading.Event()
        self._fs = fs
        self._plan = plan
        self._stamp = stamp
        self._splits = splits
        self._workspace = workspace
        self._shuffle = shuffle
        self._warm = warm
        self._output = fs.local_path(plan.job.output)
        self._conf = {
            properties.JOB_NAME: "streamjob",
            properties.REDUCERS: "1",
            "mapreduce.job.queuename": "default",
            **plan.job.conf,
            properties.MAPPERS: str(len(splits)),
            "mapreduce.job.id": self.job_id,
            "mapreduce.job.user.name": fs.user,
            "mapreduce.input.fileinputformat.inputdir": ",".join(fs.uri("/") + path[1:] for path in plan.job.inputs),
            "mapreduce.output.fileoutputformat.outputdir": fs.uri(plan.job.output),
        }

    def map(self, number: int, gauge: Gauge) -> _Finished:
        split = self._splits[number]
        task = self._task("map", number, gauge, split)
        mapping = MapTask(self._plan, task, number, split, self._fs.local_path(split.path))
        if self._plan.reducers:
            return self._attempt(task, "map", partial(mapping.send, self._shuffle), mapping.counts)
        return self._attempt(task, "map", partial(mapping.write, self._part(number)), mapping.counts)

    def reduce(self, number: int, gauge: Gauge) -> _Finished:
        task = self._task("reduce", number, gauge)
        reducing = ReduceTask(self._plan, task, number, self._shuffle)
        return self._attempt(task, "reduce", partial(reducing.write, self._part(number)), reducing.counts)

    def _part(self, number: int) -> Path:
        return self._output / f"part-{number:05}{self._plan.codec_suffix}"

    def _task(self, phase: Phase, number: int, gauge: Gauge, split: Split | None = None) -> Task:
        name = f"{self._stamp}_{phase[0]}_{number:06}"
        conf = {
            **self._conf,
            "mapreduce.task.id": f"task_{name}",
            "mapreduce.task.attempt.id": f"attempt_{name}_0",
            "mapreduce.task.partition": str(number),
            "mapreduce.task.ismap": "true" if phase == "map" else "false",
        }
        if split:
            about = {"file": self._fs.uri(split.path), "start": split.start, "length": split.length}
            conf |= {f"mapreduce.map.input.{part}": str(value) for part, value in about.items()}
        container = 2 + number + (len(self._splits) if phase == "reduce" else 0)
        folder = self._workspace.task_folder(f"container_{self._stamp}_01_{container:06}")
        env = self._workspace.container_env(folder, env_settings(conf, phase))
        settings = self._plan.conf
        own_env = {variable: settings.expand(value) for variable, value in self._plan.job.env.items()}
        return Task(
            id=f"task_{name}",
            input_file=split.path if split else None,
            gauge=gauge,
            folder=folder,
            env=env | property_env(conf) | own_env | {"TMPDIR": str(folder / "tmp")},
            search_path=env["PATH"],
            reporter=Reporter(settings.text("stream.stderr.reporter.prefix", "reporter:")),
            cancelled=self.cancelled,
            warm=self._warm,
            timeout=settings.integer("mapreduce.task.timeout", 600_000) / 1000,
            check_exit_code=settings.flag("stream.non.zero.exit.is.failure", True),
        )

    def _attempt(self, task: Task, phase: Phase, work: Callable[[], None], own_counts: Counter[str]) -> _Finished:
        started = time.monotonic()
        try:
            work()
        except (TooManyCounters, UnreadableInput) as error:
            raise task.failure("mapper" if phase == "map" else "reducer", str(error)) from None
        shutil.rmtree(task.folder, ignore_errors=True)
        counts = task.reporter.counts
        counts.update({(TASK_COUNTERS, name): value for name, value in own_counts.items()})
        report = TaskReport(
            id=task.id,
            stage=phase,
            elapsed=time.monotonic() - started,
            input_records=counts[TASK_COUNTERS, f"{phase.upper()}_INPUT_RECORDS"],
            output_records=counts[TASK_COUNTERS, f"{phase.upper()}_OUTPUT_RECORDS"],
            input_file=task.input_file,
            status=task.reporter.status,
        )
        return _Finished(report, counts, task.reporter.log(len(self._splits) + self._plan.reducers))


def _totals(finished: list[_Finished]) -> dict[str, dict[str, int]]:
    counts: Counts = Counter()
    for task in finished:
        counts.update(task.counts)
        try:
            check_counters(counts)
        except TooManyCounters as error:
            stage: Literal["mapper", "reducer"] = "mapper" if task.report.stage == "map" else "reducer"
            raise TaskFailure(stage=stage, task=task.report.id, diagnostics=str(error)) from None
    totals: dict[str, dict[str, int]] = {}
    for (group, name), value in sorted(counts.items()):
        totals.setdefault(group, {})[name] = value
    return totals
