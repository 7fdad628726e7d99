"""The REST services of the ResourceManager, a job's master, JobHistory and the NodeManagers."""

import re
import time
from typing import Any
from urllib.parse import urlsplit

import requests

from workbench.errors import ServiceError
from workbench.settings import YarnSettings
from workbench.storage.http import connection_error, http_session

Json = dict[str, Any]

ENDED = ("FINISHED", "FAILED", "KILLED")
_LOG_HEADER = re.compile(rb"^LogLength: ?(\d+)\n(?:.*\n)*?Log ?Contents:\n", re.MULTILINE)
_MASTER_SECONDS = 5


class YarnApi:
    def __init__(self, settings: YarnSettings) -> None:
        self.settings = settings
        self._session = http_session(settings)
        self._manager = settings.resource_manager.rstrip("/")
        self._history = settings.history_server and settings.history_server.rstrip("/")
        self._unreachable_nodes: set[str] = set()

    def cluster(self, path: str, **query: str) -> Json | None:
        """One of the ResourceManager's resources, or None if it has no such thing."""
        return self._json("the ResourceManager", "GET", f"{self._manager}/ws/v1/cluster/{path}", params=query)

    def metrics(self) -> Json:
        if (reply := self.cluster("metrics")) is None:
            raise _stranger("the ResourceManager", self._manager, 404)
        return dict(reply["clusterMetrics"])

    def application(self, application_id: str) -> Json | None:
        return (self.cluster(f"apps/{application_id}") or {}).get("app")

    def tagged(self, tag: str) -> list[Json]:
        found = items(self.cluster("apps", applicationTags=tag), "apps", "app")
        # A server that did not know the filter would list everyone's jobs, and we kill what this returns.
        return [application for application in found if tag in application.get("applicationTags", "").split(",")]

    def kill(self, application_id: str) -> None:
        """Return once YARN has ended the application."""
        url = f"{self._manager}/ws/v1/cluster/apps/{application_id}/state"
        deadline = time.monotonic() + self.settings.timeout
        while (reply := self._json("the ResourceManager", "PUT", url, json={"state": "KILLED"})) is not None:
            if reply["state"] in ENDED:
                return
            if time.monotonic() > deadline:
                raise ServiceError(f"YARN has not killed {application_id} yet. Try: yarn app -kill {application_id}")
            time.sleep(0.05)

    def running_job(self, application: Json, path: str = "") -> Json | None:
        """What the job's master says, or None while it is starting, ending or out of reach."""
        # The proxy is part of the ResourceManager, unless it runs apart as on EMR.
        proxies = (f"{self._manager}/proxy/{application['id']}", application.get("trackingUrl") or "")
        for proxy in filter(None, proxies):
            url = f"{proxy.rstrip('/')}/ws/v1/mapreduce/jobs/{job_id(application)}{path}"
            try:
                reply = self._session.get(
                    url, headers={"Accept": "application/json"}, allow_redirects=False, timeout=_MASTER_SECONDS
                )
                if reply.status_code != 404:
                    return reply.json() if reply.status_code == 200 else None
            except requests.RequestException:
                return None
        return None

    def finished_job(self, application: Json, path: str = "") -> Json | None:
        """What JobHistory says. It has nothing on a job that was killed, or whose master crashed."""
        if history := self._history_server(application):
            url = f"{history}/ws/v1/history/mapreduce/jobs/{job_id(application)}{path}"
            return self._json("the JobHistory server", "GET", url)
        return None

    def container_log(self, application: Json, node: str, container: str, name: str, *, tail: int) -> str | None:
        """The last `tail` bytes of a log. None also in the moment when it moves from its node to JobHistory."""
        urls = {}
        if node not in self._unreachable_nodes:
            urls[f"{urlsplit(self._manager).scheme}://{node}/ws/v1/node/containers/{container}/logs/{name}"] = node
        if history := self._history_server(application):
            urls[f"{history}/ws/v1/history/containerlogs/{container}/{name}"] = ""
        for url, asked_node in urls.items():
            try:
                reply = self._session.get(url, params={"size": -tail}, allow_redirects=False)
            except requests.RequestException:
                self._unreachable_nodes.add(asked_node)
                continue
            if reply.status_code == 200 and (header := _LOG_HEADER.search(reply.content)):
                return reply.content[header.end() :][: min(int(header[1]), tail)].decode(errors="replace")
        return None

    def _history_server(self, application: Json) -> str | None:
        """Once a job has ended, the proxy sends its visitors there."""
        if not self._history:
            url = f"{self._manager}/proxy/{application['id']}/"
            reply = self._send("the ResourceManager", "GET", url, allow_redirects=False)
            server, found, _ = reply.headers.get("Location", "").partition("/jobhistory/")
            self._history = server if found else None
        return self._history

    def _json(self, service: str, method: str, url: str, **options: Any) -> Json | None:
        reply = self._send(service, method, url, headers={"Accept": "application/json"}, **options)
        if "json" not in reply.headers.get("Content-Type", ""):
            raise _stranger(service, url, reply.status_code)
        if reply.status_code == 404:
            return None
        if not reply.ok:
            raise ServiceError(f"At {urlsplit(url).netloc}, {service} refused: {reply.text[:300]}", detail=reply.text)
        return dict(reply.json())

    def _send(self, service: str, method: str, url: str, **options: Any) -> requests.Response:
        try:
            return self._session.request(method, url, **options)
        except requests.RequestException as error:
            raise connection_error(service, error) from None


def _stranger(service: str, url: str, status: int) -> ServiceError:
    return ServiceError(
        f"{urlsplit(url).netloc} does not answer as {service} does (HTTP {status}). "
        "Check that the profile names that service's web port."
    )


def job_id(application: Json) -> str:
    return str(application["id"]).replace("application_", "job_")


def items(reply: Json | None, outer: str, inner: str) -> list[Json]:
    """Hadoop wraps each list twice, and leaves either level out when it is empty."""
    return ((reply or {}).get(outer) or {}).get(inner) or []
