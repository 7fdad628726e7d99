"""Following a submitted job, and stopping at the first failure that another attempt would only repeat."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack

from workbench.errors import JobError, ServiceError
from workbench.progress import Progress
from workbench.streaming.job import Job
from workbench.streaming.properties import Properties
from workbench.streaming.yarn import postmortem
from workbench.streaming.yarn.logs import ContainerLog
from workbench.streaming.yarn.rest import ENDED, Json, YarnApi, items, job_id

_QUICKEST_POLL, _SLOWEST_POLL = 0.05, 2.0
_MASTER_POLL = 0.5

# Anything else, such as a lost node or a signal from outside (137, 143), is left to Hadoop to try again.
_SCRIPT_FAULT = re.compile(
    r"subprocess failed with code (?!137|143)|Cannot run program|Too many counter|Broken pipe\s+at .*\.streaming\."
    r"|Type mismatch in|NumberFormatException|ClassCastException|ClassNotFoundException"
    r"|beyond (the '\w+'|physical|virtual) memory limit",
    re.DOTALL,
)
_TIMEOUT = re.compile("Timed out after|taskTimedOut: true")


class Watcher:
    def __init__(self, api: YarnApi, job: Job, tag: str) -> None:
        self._api = api
        self._job = job
        self._failures_seen = 0
        submitted = api.tagged(tag)
        if not submitted:
            raise ServiceError(
                f"The job was submitted, but {api.settings.resource_manager} does not have it. The profile's "
                "`resource_manager` must be that of the cluster to which `submit` leads."
            )
        self._application = submitted[0]
        self.job_id = job_id(self._application)

    def wait(self, progress: Progress) -> Json:
        """The application, once it has succeeded."""
        stages = ("map", "reduce") if self._job.reducers else ("map",)
        with ExitStack() as steps:
            bars = {stage: steps.enter_context(progress(stage)) for stage in stages}
            done = dict.fromkeys(stages, 0.0)
            for state in self._states():
                if state:
                    done = {stage: state.get(f"{stage}Progress", 0) / 100 for stage in stages}
                    self._stop_at_script_failure(state)
                for stage, advance in bars.items():
                    advance(done[stage])
            if self._application["finalStatus"] != "SUCCEEDED":
                raise postmortem.explain(self._api, self._application)
            for advance in bars.values():
                advance(1.0)
        return self._application

    def _states(self) -> Iterator[Json | None]:
        """Until the job ends: the master's account of it, or None where there is no news."""
        started = asked_master = time.monotonic()
        while self._application["finalStatus"] == "UNDEFINED" and self._application["state"] not in ENDED:
            now = time.monotonic()
            if self._application["state"] == "RUNNING" and now - asked_master >= _MASTER_POLL:
                yield (self._api.running_job(self._application) or {}).get("job")
                asked_master = time.monotonic()
            else:
                yield None
            time.sleep(min(max((now - started) / 100, _QUICKEST_POLL), _SLOWEST_POLL))
            self._application = self._latest()

    def _latest(self) -> Json:
        """A long job is not given up for a short outage."""
        outage_ends = None
        while True:
            try:
                if application := self._api.application(self._application["id"]):
                    return application
                raise JobError(f"The ResourceManager was restarted and has forgotten {self.job_id}. Run it again.")
            except ServiceError:
                outage_ends = outage_ends or time.monotonic() + self._api.settings.timeout
                if time.monotonic() > outage_ends:
                    raise
                time.sleep(_MASTER_POLL)

    def _stop_at_script_failure(self, state: Json) -> None:
        failures = state.get("failedMapAttempts", 0) + state.get("failedReduceAttempts", 0)
        if failures == self._failures_seen:
            return
        failed = list(self._failed_attempts(state))
        for attempt in failed:
            if self._is_scripts_fault(attempt) and not self._may_retry(attempt["type"].lower()):
                raise postmortem.task_failure(self._api, self._application, attempt)
        # An attempt's diagnostics can arrive a moment after its failure is counted.
        if failed and all(attempt.get("diagnostics") for attempt in failed):
            self._failures_seen = failures

    def _is_scripts_fault(self, attempt: Json) -> bool:
        diagnostics = attempt.get("diagnostics") or ""
        if not _TIMEOUT.search(diagnostics):
            return bool(_SCRIPT_FAULT.search(diagnostics))
        # A task is also silent when its node has died. So that node must answer, or the task have failed before.
        log = ContainerLog.of(self._api, self._application, attempt)
        return not attempt["id"].endswith("_0") or log.at_node("stderr", tail=1) is not None

    def _failed_attempts(self, state: Json) -> Iterator[Json]:
        tasks = items(self._api.running_job(self._application, "/tasks"), "tasks", "task")
        for task in sorted(tasks, key=lambda task: task["id"]):
            if task["state"] not in ("NEW", "SUCCEEDED") and state.get(f"failed{task['type'].title()}Attempts"):
                reply = self._api.running_job(self._application, f"/tasks/{task['id']}/attempts")
                yield from postmortem.failed_attempts(reply)

    def _may_retry(self, stage: str) -> bool:
        """A job that asks for several attempts, or allows some tasks to fail, gets what it asks for."""
        conf = Properties(self._job.conf)
        return (
            conf.integer(f"mapreduce.{stage}.maxattempts", 1) > 1
            or conf.integer(f"mapreduce.{stage}.failures.maxpercent", 0) > 0
        )
