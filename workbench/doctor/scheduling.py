"""Whether YARN has room for a job. With too little, it says nothing and lets the job wait for ever."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from workbench.doctor.findings import Fault
from workbench.progress import Advance, Progress
from workbench.settings import YarnSettings
from workbench.streaming.yarn.rest import Json, YarnApi

_LOOK_SECONDS = 1
_LOOKS_UNTIL_STUCK = 5
_PATIENCE = 5
"""A step may take this many times the profile's `timeout`."""


def describe_nodes(settings: YarnSettings) -> str:
    metrics = YarnApi(settings).metrics()
    if not metrics.get("activeNodes"):
        raise Fault(
            "YARN has no live NodeManager, so a job would wait for ever.",
            "start the NodeManagers. `yarn node -list -all` shows unhealthy ones, which usually have a full disk.",
        )
    return f"Live nodes: {metrics['activeNodes']}, with {metrics['availableMB']:,} of {metrics['totalMB']:,} MB free."


def impatience(settings: YarnSettings) -> Progress:
    """A progress callback that gives up on a step that YARN will not schedule, which kills its job."""
    api = YarnApi(settings)

    @contextmanager
    def step(label: str) -> Iterator[Advance]:
        started = looked = time.monotonic()
        stuck_looks = 0

        def advance(fraction: float) -> None:
            nonlocal looked, stuck_looks
            if time.monotonic() - started > _PATIENCE * settings.timeout:
                raise Fault(
                    f"It was not done after {_PATIENCE * settings.timeout:g} s. The queue may be full.",
                    f"see {settings.resource_manager}/cluster/scheduler, choose another `queue`, or raise `timeout`.",
                )
            if label != "map" or time.monotonic() - looked < _LOOK_SECONDS:
                return
            looked, metrics = time.monotonic(), api.metrics()
            stuck_looks = stuck_looks + 1 if _is_stuck(metrics) else 0
            if stuck_looks >= _LOOKS_UNTIL_STUCK:
                raise Fault(
                    f"There is too little memory: the job waits for a container, and only {metrics['availableMB']:,} "
                    f"of the nodes' {metrics['totalMB']:,} MB are free.",
                    "raise yarn.nodemanager.resource.memory-mb on the nodes, or lower mapreduce.map.memory.mb, "
                    "mapreduce.reduce.memory.mb and yarn.app.mapreduce.am.resource.mb in the profile's `conf`.",
                )

        yield advance

    return step


def _is_stuck(metrics: Json) -> bool:
    """A container is wanted, and nothing runs that would end and make room: at most our own job's master."""
    return bool(metrics["containersPending"] and metrics["containersAllocated"] <= 1)
