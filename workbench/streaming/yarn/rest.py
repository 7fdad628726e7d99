"""The REST services of the ResourceManager, a job's master, JobHistory and the NodeManagers."""

import html
import re
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import requests

from workbench.errors import ServiceError
from workbench.settings import YarnSettings
from workbench.storage.http import connection_error, http_session

Json = dict[str, Any]

ENDED = ("FINISHED", "FAILED", "KILLED")
_LOG_HEADER = re.compile(rb"^LogLength: ?(\d+)\n(?:.*\n)*?Log ?Contents:\n", re.MULTILINE)
_BRIEF_SECONDS = 5
_STOPPING_SECONDS = 15
_SHUN_SECONDS = 60
_LIVE_STATES = ("NEW", "LOCALIZING", "SCHEDULED", "RUNNING", "KILLING")
_AS_JSON = {"Accept": "application/json"}


class YarnApi:
    def __init__(self, settings: YarnSettings) -> None:
        self.settings = settings
        self._session = http_session(settings)
        self._manager = settings.resource_manager.rstrip("/")
        self._history = settings.history_server and settings.history_server.rstrip("/")
        self._shunned_until: dict[str, float] = {}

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
        return [application for application in found if tag in application.get("applicationTags", "")]

    def kill(self, application_id: str) -> None:
        """Return once YARN has ended the application, and the nodes within reach have stopped its tasks."""
        containers = self._live_containers(application_id)
        url = f"{self._manager}/ws/v1/cluster/apps/{application_id}/state"
        deadline = time.monotonic() + self.settings.timeout
        while (reply := self._json("the ResourceManager", "PUT", url, json={"state": "KILLED"})) is not None:
            if reply["state"] in ENDED:
                break
            if time.monotonic() > deadline:
                raise ServiceError(f"YARN has not killed {application_id} yet. Try: yarn app -kill {application_id}")
            time.sleep(0.05)
        deadline = time.monotonic() + _STOPPING_SECONDS
        for container in containers:
            while self._is_alive(container) and time.monotonic() < deadline:
                time.sleep(0.05)

    def running_job(self, application: Json, path: str = "") -> Json | None:
        """What the job's master says, or None while it is starting, ending or out of reach."""
        # The proxy is part of the ResourceManager, unless it runs apart as on EMR.
        proxies = (f"{self._manager}/proxy/{application['id']}", application.get("trackingUrl") or "")
        for proxy in filter(None, proxies):
            url = f"{proxy.rstrip('/')}/ws/v1/mapreduce/jobs/{job_id(application)}{path}"
            try:
                reply = self._session.get(url, headers=_AS_JSON, allow_redirects=False, timeout=_BRIEF_SECONDS)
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

    def log_at_node(self, node: str, container: str, name: str, *, tail: int) -> str | None:
        """The last `tail` bytes of a container's log, if its node is within reach and still has it."""
        return _log_text(self._ask_node(node, f"containers/{container}/logs/{name}", params={"size": -tail}), tail)

    def log_in_history(self, application: Json, node: str, container: str, name: str, *, tail: int) -> str | None:
        """The same, from some seconds after the job's end."""
        with suppress(ServiceError):
            if history := self._history_server(application):
                url = f"{history}/ws/v1/history/containerlogs/{container}/{name}"
                reply = self._send("the JobHistory server", "GET", url, params={"size": -tail}, allow_redirects=False)
                if reply.status_code != 404:
                    return _log_text(reply, tail)
                # Hadoop 3.2 has only a web page for this.
                for known in items(self.cluster("nodes"), "nodes", "node"):
                    if known["nodeHTTPAddress"] == node:
                        path = f"{known['id']}/{container}/{container}/{application['user']}/{name}"
                        url = f"{history}/jobhistory/logs/{path}/?start={-tail}"
                        return _page_text(self._send("the JobHistory server", "GET", url))
        return None

    def _live_containers(self, application_id: str) -> list[Json]:
        with suppress(ServiceError):
            for attempt in items(self.cluster(f"apps/{application_id}/appattempts"), "appAttempts", "appAttempt")[-1:]:
                path = f"apps/{application_id}/appattempts/{attempt['appAttemptId']}/containers"
                found = (self.cluster(path) or {}).get("container", [])
                return found if isinstance(found, list) else [found]
        return []

    def _is_alive(self, container: Json) -> bool:
        node = urlsplit(container["nodeHttpAddress"]).netloc
        reply = self._ask_node(node, f"containers/{container['containerId']}", headers=_AS_JSON)
        return reply is not None and reply.status_code == 200 and reply.json()["container"]["state"] in _LIVE_STATES

    def _ask_node(self, node: str, path: str, **options: Any) -> requests.Response | None:
        """Nodes are often behind a firewall, so one that fails is left alone for a while."""
        if time.monotonic() < self._shunned_until.get(node, 0):
            return None
        url = f"{urlsplit(self._manager).scheme}://{node}/ws/v1/node/{path}"
        try:
            timeout = (_BRIEF_SECONDS, self.settings.timeout)
            return self._session.get(url, allow_redirects=False, timeout=timeout, **options)
        except (requests.RequestException, ServiceError):
            self._shunned_until[node] = time.monotonic() + _SHUN_SECONDS
            return None

    def _history_server(self, application: Json) -> str | None:
        self._history = self._history or self._history_from_proxy(application) or self._history_from_job(application)
        return self._history

    def _history_from_proxy(self, application: Json) -> str | None:
        """Once a job has run to its end, the proxy sends its visitors there."""
        url = f"{self._manager}/proxy/{application['id']}/"
        reply = self._send("the ResourceManager", "GET", url, allow_redirects=False)
        server, found, _ = reply.headers.get("Location", "").partition("/jobhistory/")
        return server if found else None

    def _history_from_job(self, application: Json) -> str | None:
        manager = urlsplit(self._manager)
        name = f"mapreduce.jobhistory.webapp.{'https.' if manager.scheme == 'https' else ''}address"
        for setting in items(self.running_job(application, "/conf"), "conf", "property"):
            if setting["name"] == name:
                return f"{manager.scheme}://{setting['value'].replace('0.0.0.0', manager.hostname)}"
        return None

    def _json(self, service: str, method: str, url: str, **options: Any) -> Json | None:
        reply = self._send(service, method, url, headers=_AS_JSON, **options)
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


def _log_text(reply: requests.Response | None, tail: int) -> str | None:
    if reply is None or reply.status_code != 200 or not (header := _LOG_HEADER.search(reply.content)):
        return None
    return reply.content[header.end() :][: min(int(header[1]), tail)].decode(errors="replace")


def _page_text(page: requests.Response) -> str | None:
    shown = re.search(r"Log Length: .*?<pre>(.*)</pre>", page.content.decode(errors="replace"), re.DOTALL)
    return html.unescape(shown[1]) if shown else None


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
