"""From a job that went wrong to the facts about it. A script's traceback is only in its container's log."""

import re
from contextlib import suppress
from typing import Literal

from workbench.errors import JobError, ServiceError
from workbench.limits import MIB
from workbench.streaming.engine import TaskFailure
from workbench.streaming.yarn.logs import ContainerLog, script_stderr
from workbench.streaming.yarn.rest import Json, YarnApi, items, job_id

_TAIL = MIB


def explain(api: YarnApi, application: Json) -> TaskFailure | JobError:
    """Why an application ended without success."""
    diagnostics = (application.get("diagnostics") or "").strip()
    if task := re.search(r"Task failed (task_\w+)", diagnostics):
        with suppress(ServiceError):
            if failed := failed_attempts(api.finished_job(application, f"/tasks/{task[1]}/attempts")):
                return task_failure(api, application, failed[0])
    said = diagnostics.partition("\n")[0] or "YARN gives no reason."
    if "capability is more than the supported max" in diagnostics:
        said += "\nThe nodes have too little memory: lower mapreduce.map.memory.mb and mapreduce.reduce.memory.mb."
    elif application["finalStatus"] == "FAILED":
        said += f"\nThe logs are at {api.settings.resource_manager.rstrip('/')}/cluster/app/{application['id']}"
    ending = "was killed" if application["finalStatus"] == "KILLED" else "failed"
    return JobError(f"{job_id(application)} {ending}: {said}", detail=diagnostics)


def failed_attempts(reply: Json | None) -> list[Json]:
    attempts = items(reply, "taskAttempts", "taskAttempt")
    return sorted((attempt for attempt in attempts if attempt["state"] == "FAILED"), key=lambda attempt: attempt["id"])


def task_failure(api: YarnApi, application: Json, attempt: Json) -> TaskFailure:
    """Ends the job too, if it is still running."""
    diagnostics = attempt.get("diagnostics") or ""
    log = ContainerLog.of(api, application, attempt)
    is_map = attempt["type"] == "MAP"
    # The node has the logs for certain while the job lives. Failing that, JobHistory gets them only after it ends.
    names = ("stderr", "syslog") if is_map else ("stderr",)
    texts = {name: log.read(name, tail=_TAIL) for name in names}
    if application["finalStatus"] == "UNDEFINED":
        with suppress(ServiceError):  # The guard tries again, and says so if it fails too.
            api.kill(application["id"])
    texts = {name: log.wait_for(name, tail=_TAIL) if text is None else text for name, text in texts.items()}
    splits = re.findall(r"Processing split: (?:\w+://[^/]*)?(.*):\d+\+\d+$", texts.get("syslog") or "", re.MULTILINE)
    exit_code = re.search(r"subprocess failed with code (\d+)", diagnostics)
    stage: Literal["mapper", "combiner", "reducer"] = "mapper" if is_map else "reducer"
    return TaskFailure(
        stage="combiner" if re.search("CombinerRunner|combineAndSpill", diagnostics) else stage,
        task=attempt["id"].replace("attempt_", "task_").rpartition("_")[0],
        input_file=splits[-1] if splits else None,
        stderr=log.absence if texts["stderr"] is None else script_stderr(texts["stderr"]),
        exit_code=int(exit_code[1]) if exit_code else None,
        diagnostics=diagnostics,
    )
