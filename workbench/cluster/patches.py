"""The few classes that we alter, because no setting reaches them.

Each patch is written for the exact bytes of a pinned jar, so the jars' hashes are checked before it is applied.
"""

import struct
from dataclasses import dataclass

from workbench.errors import ClusterError

_UTF8, _LONG, _DOUBLE, _CLASS, _STRING, _METHOD, _NAME_AND_TYPE = 1, 5, 6, 7, 8, 10, 12
_CONSTANT_SIZES = {3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4}
_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Patch:
    artifact: str
    class_name: str
    old: bytes
    new: bytes
    calls: tuple[str, str, str] | None = None
    """Class, name and descriptor. In `new`, `MM` then stands for this method and `AA` for `argument`."""
    argument: str = _LOOPBACK

    @property
    def entry(self) -> str:
        return f"org/apache/{self.class_name.replace('.', '/')}.class"

    def apply(self, original: bytes) -> bytes:
        if original.count(self.old) != 1:
            raise ClusterError(f"{self.artifact} is not the jar that the patch of {self.class_name} was written for.")
        if not self.calls:
            return original.replace(self.old, self.new)
        extended, argument, method = _add_constants(original, self.argument, *self.calls)
        return extended.replace(self.old, self.new.replace(b"AA", argument).replace(b"MM", method))


def _text(value: str) -> bytes:
    return struct.pack(">BH", _UTF8, len(value)) + value.encode()


def _add_constants(original: bytes, string: str, owner: str, name: str, descriptor: str) -> tuple[bytes, bytes, bytes]:
    """Append a string and a method to the constant pool. Returns the class and their two indexes."""
    (count,) = struct.unpack_from(">H", original, 8)
    end, index = 10, 1
    while index < count:
        tag = original[end]
        end += 3 + int.from_bytes(original[end + 1 : end + 3]) if tag == _UTF8 else 1 + _CONSTANT_SIZES[tag]
        index += 2 if tag in (_LONG, _DOUBLE) else 1
    added = [
        *map(_text, (string, owner, name, descriptor)),
        struct.pack(">BH", _STRING, count),
        struct.pack(">BH", _CLASS, count + 1),
        struct.pack(">BHH", _NAME_AND_TYPE, count + 2, count + 3),
        struct.pack(">BHH", _METHOD, count + 5, count + 6),
    ]
    extended = original[:8] + (count + len(added)).to_bytes(2) + original[10:end] + b"".join(added) + original[end:]
    return extended, (count + 4).to_bytes(2), (count + 7).to_bytes(2)


def _named_wildcard(artifact: str, class_name: str) -> Patch:
    return Patch(artifact, class_name, _text("0.0.0.0"), _text(_LOOPBACK))


def _implied_wildcard(artifact: str, class_name: str, code: str) -> Patch:
    """Turn the bytecode of `new InetSocketAddress(port)` into a call that names the host, at the same length."""
    old = bytes.fromhex(code)
    push_port = old[4:-3]
    factory = (
        "org/apache/hadoop/net/NetUtils",
        "createSocketAddrForHost",
        "(Ljava/lang/String;I)Ljava/net/InetSocketAddress;",
    )
    return Patch(artifact, class_name, old, b"\x13AA\x00" + push_port + b"\xb8MM", factory)  # ldc_w, nop, invokestatic


def _shorter_sleep(artifact: str, class_name: str, old_ms: int, new_ms: int) -> Patch:
    return Patch(artifact, class_name, struct.pack(">Bq", _LONG, old_ms), struct.pack(">Bq", _LONG, new_ms))


LOOPBACK = (
    _named_wildcard("hadoop-mapreduce-client-app", "hadoop.mapred.TaskAttemptListenerImpl"),
    _named_wildcard("hadoop-yarn-common", "hadoop.yarn.webapp.WebApps$Builder"),
    _named_wildcard("tez-dag", "tez.dag.app.TezTaskCommunicatorImpl"),
    _implied_wildcard("hadoop-mapreduce-client-shuffle", "hadoop.mapred.ShuffleHandler", "bb007d 59 2ab4007c b7007e"),
    _implied_wildcard(
        "hadoop-mapreduce-client-app", "hadoop.mapreduce.v2.app.client.MRClientService", "bb000a 59 03 b7000b"
    ),
    _implied_wildcard("tez-dag", "tez.dag.api.client.DAGClientServer", "bb0009 59 03 b7000a"),
    # HiveServer2 over HTTP: `setHost` takes the place of `setReuseAddress(true)`, which is Jetty's default.
    Patch(
        "hive-service",
        "hive.service.cli.thrift.ThriftHttpCLIService",
        bytes.fromhex("1904 2ab40057 b60058 190404b60059 2ab40019b2005ab2005bb6005c88 360b 1904 150b 85b6005d"),
        bytes.fromhex("1904 5959 2ab40057 b60058 134141b64d4d 2ab40019b2005ab2005bb6005c88 59 360b 00 85b6005d"),
        ("org/eclipse/jetty/server/ServerConnector", "setHost", "(Ljava/lang/String;)V"),
    ),
)
"""Listeners that are hard-coded to every interface, which would open them to the room."""

SHORTER_SLEEPS = (
    _shorter_sleep("hadoop-mapreduce-client-app", "hadoop.mapreduce.v2.app.MRAppMaster", 5000, 500),
    _shorter_sleep("hadoop-mapreduce-client-jobclient", "hadoop.mapred.ClientServiceDelegate", 2000, 100),
    _shorter_sleep("hadoop-mapreduce-client-core", "hadoop.mapred.Task", 1000, 50),
    _shorter_sleep("hadoop-mapreduce-client-core", "hadoop.mapreduce.task.reduce.EventFetcher", 1000, 50),
)
"""Pauses between polls that suit a thousand machines, and are most of a small job on one."""

FIXES = (
    # Hadoop pastes a folder's real path into a shell command, where a quote breaks it. This keeps our link to it.
    Patch("hadoop-common", "hadoop.fs.DF", _text("getCanonicalPath"), _text("getAbsolutePath")),
    # The optimizer lists division among the operators that give NULL only for NULL, and forgets division by zero.
    Patch("hive-exec", "calcite.plan.Strong", _text("DIVIDE"), _text("TIMES")),
    # A failed task waits for ever on its TRANSFORM script, which still waits for rows. This ends the script first.
    Patch(
        "hive-exec",
        "hadoop.hive.ql.exec.ScriptOperator",
        bytes.fromhex("b600b3 57 1904"),
        bytes.fromhex("b600ce 00 1904"),
    ),
    # `sort_array` sorts its argument in place, so the row's other uses of it change. A copy takes a cast's place.
    Patch(
        "hive-exec",
        "hadoop.hive.ql.udf.generic.GenericUDFSortArray",
        bytes.fromhex("c0000b 4e 2d2c b900200200 3a04 2d b9000c0100 3a05 1904"),
        bytes.fromhex("59 4e 59 2c b900200200 b84d4d 5f b9000c0100 3a05 59 3a04"),
        ("com/google/common/collect/Lists", "newArrayList", "(Ljava/lang/Iterable;)Ljava/util/ArrayList;"),
    ),
    # Tasks in one JVM share the record of which file is being read, so queries at once would take each other's
    # partition values. Hive can keep a record for each attempt; this gives it the query's id in place of none.
    Patch(
        "hive-exec",
        "hadoop.hive.ql.io.IOContextMap",
        bytes.fromhex("b20005 b60007 c00008 4d"),
        bytes.fromhex("2a 134141 b64d4d 0000 4d"),
        ("org/apache/hadoop/conf/Configuration", "get", "(Ljava/lang/String;)Ljava/lang/String;"),
        "hive.query.id",
    ),
)
