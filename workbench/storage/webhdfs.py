"""The cluster's store: HDFS through the `hdfs` package."""

import errno
import io
import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from typing import Any, BinaryIO

import requests
import urllib3
from hdfs import HdfsError

from workbench.errors import ServiceError
from workbench.limits import MIB
from workbench.settings import HdfsSettings
from workbench.storage.http import connection_error, hdfs_client, was_refused
from workbench.storage.paths import path_error
from workbench.storage.store import FileStatus

_DATANODE_RETRIES = 30
_ERRNOS = {
    "FileNotFoundException": errno.ENOENT,
    "FileAlreadyExistsException": errno.EEXIST,
    "ParentNotDirectoryException": errno.ENOTDIR,
    "AccessControlException": errno.EACCES,
    "PathIsNotEmptyDirectoryException": errno.ENOTEMPTY,
    "PathComponentTooLongException": errno.ENAMETOOLONG,
    "InvalidPathException": errno.EINVAL,
    "DSQuotaExceededException": errno.EDQUOT,
    "NSQuotaExceededException": errno.EDQUOT,
}


class WebHdfsStore:
    authority = ""
    transfers = 8

    def __init__(self, settings: HdfsSettings) -> None:
        self.user = settings.user
        self._client = hdfs_client(settings)

    def stat(self, path: str) -> FileStatus:
        with _translated(path):
            try:
                return _status(path, self._client.status(path))
            except HdfsError as error:
                # HDFS reports a path below a file as a matter of permission.
                if error.exception == "AccessControlException" and "is not a directory" in error.message:
                    raise path_error(errno.ENOENT, path) from None
                raise

    def children(self, directory: str) -> list[FileStatus]:
        with _translated(directory):
            listing = self._client._list_status(directory).json()["FileStatuses"]["FileStatus"]
        return [_status(posixpath.join(directory, found["pathSuffix"]), found) for found in listing]

    def make_directories(self, path: str, *, private: bool = False) -> None:
        with _translated(path):
            if private:  # HDFS would give new parents the same permission.
                self._client.makedirs(posixpath.dirname(path))
            self._client.makedirs(path, permission="700" if private else None)

    def rename(self, source: str, target: str) -> None:
        with _translated(source):
            # With options the rename is atomic and says why it fails; the package's own does neither.
            self._client._rename(source, destination=target, renameoptions="OVERWRITE")

    def delete(self, path: str) -> None:
        with _translated(path):
            self._client.delete(path, recursive=True)

    def open(self, path: str, offset: int = 0) -> BinaryIO:
        return io.BufferedReader(_Download(self._client, path, offset), MIB // 4)

    def create(self, path: str, content: Iterable[bytes]) -> None:
        with _translated(path):
            _on_a_live_datanode(lambda: self._client.write(path, iter(content)))


class _Download(io.RawIOBase):
    def __init__(self, client: Any, path: str, offset: int) -> None:
        self._path = path
        self._response = ExitStack()
        with _translated(path):
            self._body = _on_a_live_datanode(lambda: self._response.enter_context(client.read(path, offset=offset)))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _translated(self._path):
            return int(self._body.readinto(buffer))

    def readall(self) -> bytes:
        with _translated(self._path):
            return bytes(self._body.read())

    def close(self) -> None:
        self._response.close()
        super().close()


def _on_a_live_datanode(transfer: Callable[[], Any]) -> Any:
    """For a while the NameNode still picks a node that died. A refused connection carried no data, so ask again."""
    for _ in range(_DATANODE_RETRIES):
        try:
            return transfer()
        except requests.ConnectionError as error:
            if not (_at_datanode(error) and was_refused(error)):
                raise
    return transfer()


def _at_datanode(error: requests.RequestException) -> bool:
    """Only the NameNode's redirects name the NameNode."""
    return error.request is not None and "namenoderpcaddress=" in (error.request.url or "")


@contextmanager
def _translated(path: str) -> Iterator[None]:
    """The one place where Java's and the network's exceptions become ours."""
    try:
        yield
    except HdfsError as error:
        detail = error.message.decode(errors="replace") if isinstance(error.message, bytes) else str(error.message)
        sentence = detail.strip().partition("\n")[0]
        if code := _ERRNOS.get(error.exception):
            raise path_error(code, path, sentence if code in (errno.EACCES, errno.EDQUOT) else None) from None
        raise ServiceError(
            f"HDFS refused {path}: {sentence}\n`workbench doctor` names the fix.", detail=detail
        ) from None
    except requests.RequestException as error:
        raise connection_error("a DataNode" if _at_datanode(error) else "the NameNode", error) from error
    except urllib3.exceptions.HTTPError as error:
        raise ServiceError(f"A DataNode stopped sending {path}. Try again.", detail=str(error)) from error


def _status(path: str, found: dict[str, Any]) -> FileStatus:
    return FileStatus(
        path=path,
        is_dir=found["type"] == "DIRECTORY",
        size=found["length"],
        modified=datetime.fromtimestamp(found["modificationTime"] / 1000, UTC),
        owner=found["owner"],
        group=found["group"],
        permission=int(found["permission"], 8),
        replication=found["replication"],
        block_size=found["blockSize"],
    )
