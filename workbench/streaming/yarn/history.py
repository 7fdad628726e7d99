"""A finished job's counters, tasks and logs, from JobHistory."""

import re
import time
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from workbench import limits
from workbench.errors import ServiceError
from workbench.streaming.engine import TASK_COUNTERS, Counters, Outcome, TaskReport
from workbench.streaming.yarn.logs import ContainerLog, script_stderr
from workbench.streaming.yarn.rest import Json, YarnApi, items, job_id

_ARRIVAL_SECONDS = 10
_PARALLEL_REQUESTS = 8
_HADOOPS_STATUS = re.compile(r"^(Records R/W=.*|hdfs://.*:\d+\+\d+.*|map|reduce|sort)$|(^reduce)? > (sort|reduce)$")


def outcome(api: YarnApi, application: Json, input_files: list[str]) -> Outcome:
    """`input_files` has one for each map task that was expected. If Hadoop made another number, none is shown."""
    try:
        counters = _job_counters(api, application)
        tasks = sorted(items(api.finished_job(application, "/tasks"), "tasks", "task"), key=lambda task: task["id"])
        mappers = [task["id"] for task in tasks if task["type"] == "MAP"]
        read = dict(zip(mappers, input_files, strict=True)) if len(mappers) == len(input_files) else {}
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            described = list(pool.map(lambda task: _describe(api, application, task, read.get(task["id"])), tasks))
    except ServiceError as error:
        # Many small clusters run no JobHistory, which is no reason to throw a job's output away.
        warnings.warn(f"The job succeeded, but it has no counters, task timings or logs. {error}", stacklevel=2)
        counters, described = {}, []
    return Outcome(
        job_id=job_id(application),
        counters=counters,
        tasks=[report for report, _ in described],
        logs=TaskLogs({report.id: log for report, log in described}),
    )


class TaskLogs(Mapping[str, str]):
    """Fetches each log when it is first read."""

    def __init__(self, logs: Mapping[str, ContainerLog]) -> None:
        self._logs = logs
        self._fetched: dict[str, str] = {}

    def __getitem__(self, task: str) -> str:
        if task not in self._fetched:
            text = self._logs[task].wait_for("stderr", tail=limits.TASK_LOG_BYTES)
            if text is None:
                return self._logs[task].absence
            self._fetched[task] = script_stderr(text)
        return self._fetched[task]

    def __iter__(self) -> Iterator[str]:
        return iter(self._logs)

    def __len__(self) -> int:
        return len(self._logs)

    def __repr__(self) -> str:
        return repr(dict(self))


def _job_counters(api: YarnApi, application: Json) -> Counters:
    deadline = time.monotonic() + _ARRIVAL_SECONDS
    while (reply := api.finished_job(application, "/counters")) is None:
        if time.monotonic() > deadline:
            raise ServiceError("JobHistory does not have it. Check the profile's `history_server`.")
        time.sleep(0.1)
    return _counters(items(reply, "jobCounters", "counterGroup"), "totalCounterValue")


def _counters(groups: list[Json], value_key: str) -> Counters:
    return {
        group["counterGroupName"]: {counter["name"]: counter[value_key] for counter in group.get("counter", ())}
        for group in groups
    }


def _describe(api: YarnApi, application: Json, task: Json, input_file: str | None) -> tuple[TaskReport, ContainerLog]:
    path = f"/tasks/{task['id']}"
    groups = items(api.finished_job(application, f"{path}/counters"), "jobTaskCounters", "taskCounterGroup")
    counters = _counters(groups, "value").get(TASK_COUNTERS, {})
    attempts = items(api.finished_job(application, f"{path}/attempts"), "taskAttempts", "taskAttempt")
    attempt = max(attempts, key=lambda attempt: (attempt["id"] == task["successfulAttempt"], attempt["id"]), default={})
    report = TaskReport(
        id=task["id"],
        stage="map" if task["type"] == "MAP" else "reduce",
        elapsed=(attempt or task)["elapsedTime"] / 1000,
        input_records=counters.get(f"{task['type']}_INPUT_RECORDS"),
        output_records=counters.get(f"{task['type']}_OUTPUT_RECORDS"),
        input_file=input_file,
        status=_HADOOPS_STATUS.sub("", attempt.get("status") or ""),
    )
    return report, ContainerLog.of(api, application, attempt)
