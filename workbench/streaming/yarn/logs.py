"""Container logs, which move from their node to JobHistory some seconds after a job ends."""

import re
import time
from dataclasses import dataclass
from typing import Self

from workbench.streaming.yarn.rest import Json, YarnApi

_LOGS_AT_REST = ("DISABLED", "SUCCEEDED", "FAILED", "TIME_OUT")
_JAVA_NOISE = re.compile(
    r"^(log4j:WARN |SLF4J: |Picked up (_JAVA|JAVA_TOOL)_OPTIONS|OpenJDK 64-Bit Server VM warning"
    r"|WARNING: (An illegal reflective|Illegal reflective|Please consider reporting|Use --illegal|All illegal)).*\n?",
    re.MULTILINE,
)


@dataclass(frozen=True)
class ContainerLog:
    api: YarnApi
    application: Json
    node: str
    container: str

    @classmethod
    def of(cls, api: YarnApi, application: Json, attempt: Json) -> Self:
        return cls(api, application, attempt.get("nodeHttpAddress") or "", attempt.get("assignedContainerId") or "")

    @property
    def absence(self) -> str:
        """What to show in place of a log that is out of reach."""
        if not self.container:
            return ""
        return (
            f"(The log could not be fetched from {self.node} or JobHistory. On the cluster, try: "
            f"yarn logs -applicationId {self.application['id']} -containerId {self.container})"
        )

    def at_node(self, name: str, *, tail: int) -> str | None:
        return self.api.log_at_node(self.node, self.container, name, tail=tail) if self.container else None

    def read(self, name: str, *, tail: int) -> str | None:
        text = self.at_node(name, tail=tail)
        if text is None and self.container:
            return self.api.log_in_history(self.application, self.node, self.container, name, tail=tail)
        return text

    def wait_for(self, name: str, *, tail: int) -> str | None:
        deadline = time.monotonic() + self.api.settings.timeout / 2
        while self.container and time.monotonic() < deadline:
            status = (self.api.application(self.application["id"]) or {}).get("logAggregationStatus", "DISABLED")
            text = self.read(name, tail=tail)
            if text is not None or status in _LOGS_AT_REST:
                return text
            time.sleep(0.25)
        return None


def script_stderr(log: str) -> str:
    """The task's JVM writes to the same file as its script."""
    return _JAVA_NOISE.sub("", log)
