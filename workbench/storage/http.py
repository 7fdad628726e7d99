"""HTTP to a cluster: time limits, host remapping, TLS, Kerberos and NameNode failover."""

import ipaddress
import ssl
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urlsplit

import hdfs
import requests
from requests.adapters import HTTPAdapter

from workbench.errors import ServiceError
from workbench.kerberos import kerberos_auth
from workbench.settings import HdfsSettings, WebSettings

_CONNECT_SECONDS = 10
_POOL_SIZE = 32


def hdfs_client(settings: HdfsSettings) -> hdfs.Client:
    """Tries each NameNode in turn, and stays with the one that is active."""
    return _LiteralPathClient(";".join(dict.fromkeys(settings.urls)), session=http_session(settings))


def http_session(settings: WebSettings) -> requests.Session:
    """Raises `ServiceError` when a server turns the user away."""
    session = _Session(settings)
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter(settings))
    if settings.kerberos:
        session.auth = kerberos_auth()
    else:
        session.params = {"user.name": settings.user}
    # Servers that guard against forged browser requests ask for this header, whatever its value.
    session.headers["X-XSRF-HEADER"] = "workbench"
    return session


def connection_error(service: str, error: requests.RequestException) -> ServiceError:
    """Names the address that failed, the cause and the fix. `service` is, say, "the NameNode"."""
    address = urlsplit(str(error.request.url)).netloc if error.request is not None else "its address"
    causes = _causes(error)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        why = "its TLS certificate is not trusted for that name. Check the host, and name its authority in `ca_file`"
    elif isinstance(error, requests.exceptions.SSLError):
        why = "the TLS handshake failed. If the port serves plain HTTP, start its address with http://"
    elif any(type(cause).__name__ == "NameResolutionError" for cause in causes):
        why = "that name is unknown on this machine. Correct it, or map it to one that works in the profile's `hosts`"
    elif was_refused(error):
        why = "the port is closed. Start the service or the tunnel to it, or correct the port in the profile"
    elif isinstance(error, requests.Timeout):
        why = "it did not answer in time. Check the network, map the address in `hosts`, or raise `timeout`"
    else:
        why = "the connection broke. Check that the service is running, and that this is its web port and scheme"
    return ServiceError(f"Cannot reach {service} at {address}: {why}.", detail=str(error))


def _rejection(reply: requests.Response, settings: WebSettings) -> ServiceError:
    address = urlsplit(reply.url).netloc
    if "negotiate" not in reply.headers.get("WWW-Authenticate", "").lower():
        why = f"does not accept the user {settings.user!r}. Correct `user` in the profile"
    elif settings.kerberos:
        why = "wants a Kerberos ticket, and none was accepted. Run `kinit`, and use the host name of its principal"
    else:
        why = "wants Kerberos. Set `kerberos = true` in the profile, and run `kinit`"
    return ServiceError(f"{address} {why}.", detail=reply.text)


def was_refused(error: requests.RequestException) -> bool:
    return any(isinstance(cause, ConnectionRefusedError) for cause in _causes(error))


def _causes(error: BaseException | None) -> list[BaseException]:
    return [] if error is None else [error, *_causes(error.__cause__ or error.__context__)]


class _LiteralPathClient(hdfs.Client):
    def resolve(self, hdfs_path: str) -> str:
        """Paths arrive absolute, and a name such as `#LATEST` means itself."""
        return hdfs_path


class _Session(requests.Session):
    def __init__(self, settings: WebSettings) -> None:
        super().__init__()
        self._settings = settings
        self.trust_env = False  # ~/.netrc is not meant for these servers, and the adapter looks after proxies.

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        reply = super().request(*arguments, **options)
        if reply.status_code == requests.codes.unauthorized:
            raise _rejection(reply, self._settings)
        return reply


class _Adapter(HTTPAdapter):
    """Connects where `hosts` says. The URL keeps the cluster's own name, which TLS and Kerberos both check."""

    def __init__(self, settings: WebSettings) -> None:
        super().__init__(pool_maxsize=_POOL_SIZE)
        self._settings = settings
        self._authorities = str(settings.ca_file or ssl.get_default_verify_paths().cafile or requests.certs.where())
        self._proxies = requests.utils.getproxies()

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        settings, url = self._settings, urlsplit(request.url or "")
        # The first limit also covers sending each piece of a body, which a slow line needs longer for.
        connecting = settings.timeout if request.body else min(_CONNECT_SECONDS, settings.timeout)
        options["timeout"] = options.get("timeout") or (connecting, settings.timeout)
        options["verify"] = self._authorities
        host = url.hostname or ""
        if self._target(host, url.port):
            request = request.copy()
            request.headers["Host"] = url.netloc
        elif self._proxies and not _is_loopback(host):
            options["proxies"] = requests.utils.get_environ_proxies(url.geturl())
        return super().send(request, *args, **options)

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        address, options = super().build_connection_pool_key_attributes(request, verify, cert)
        if target := self._target(address["host"], address["port"]):
            if address["scheme"] == "https":
                options = {**options, "server_hostname": address["host"]}
            parts = urlsplit(f"//{target}")
            address = {**address, "host": parts.hostname, "port": parts.port or address["port"]}
        return address, options

    def _target(self, host: str, port: int | None) -> str | None:
        """The first entry that matches."""
        for pattern, target in self._settings.hosts.items():
            if fnmatchcase(f"{host}:{port}" if ":" in pattern else host, pattern.lower()):
                return target
        return None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
