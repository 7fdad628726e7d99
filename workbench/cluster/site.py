"""Hadoop's and Hive's settings, and the files that they are read from."""

import os
import socket
from collections.abc import Mapping
from xml.sax.saxutils import escape

from workbench.cluster.layout import LOOPBACK, Layout, write_whole
from workbench.cluster.processes import MARKER
from workbench.cluster.runtime import OPENS, QUICK_START, Runtime

Settings = Mapping[str, object]
"""A value of `None` leaves the key at Hadoop's default."""

SHORT_WAITS = {
    "ipc.client.connect.retry.interval": 200,
    "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 10,
    "dfs.client.block.write.locateFollowingBlock.retries": 12,
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
    "yarn.client.application-client-protocol.poll-interval-ms": 50,
    "yarn.resourcemanager.connect.retry-interval.ms": 250,
    "yarn.resourcemanager.connect.max-wait.ms": 60000,
    "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 50,
    "mapreduce.client.progressmonitor.pollinterval": 50,
    "mapreduce.client.completion.pollinterval": 50,
}

HIVE_OPTIONS = (
    "-Duser.timezone=UTC",
    # Each entry keeps a finished query's plan and settings alive.
    "-Dcalcite.metadata.handler.cache.maximum.size=200",
)

_STATIC_USER = "org.apache.hadoop.http.lib.StaticUserWebFilter"
RESOURCE_MANAGER_LOGIN = f"org.apache.hadoop.yarn.server.security.http.RMAuthenticationFilterInitializer,{_STATIC_USER}"
"""The ResourceManager would choose these filters itself, but only where the list is Hadoop's default."""

# Web pages from elsewhere must not reach files or programs through the user's browser.
_BROWSER_GUARDS = {
    "workbench.login": _STATIC_USER,
    "hadoop.http.filter.initializers": "workbench.HostGuard,${workbench.login}",
    "dfs.datanode.httpserver.filter.handlers": "workbench.HostGuard$DataNode,"
    "org.apache.hadoop.hdfs.server.datanode.web.RestCsrfPreventionFilterHandler",
    "dfs.webhdfs.rest-csrf.enabled": True,
    "dfs.webhdfs.rest-csrf.methods-to-ignore": "TRACE",
    "yarn.resourcemanager.webapp.rest-csrf.enabled": True,
    "yarn.webapp.enable-rest-app-submissions": False,
}

# Each file's defaults override the files read before it, so a key counts only in its own.
_FILE_BY_PREFIX = (
    (("dfs.",), "hdfs-site"),
    (("yarn.scheduler.capacity.",), "capacity-scheduler"),
    (("mapreduce.", "yarn.app.mapreduce."), "mapred-site"),
    (("yarn.",), "yarn-site"),
    (("hive.", "metastore.", "javax.jdo.", "datanucleus.", "fs.hdfs.impl.", "fs.file.impl."), "hive-site"),
    (("tez.",), "tez-site"),
    (("ssl.server.",), "ssl-server"),
    (("ssl.client.",), "ssl-client"),
    (("",), "core-site"),
)

_LOG4J = """\
log4j.rootLogger=${hadoop.root.logger}
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.appender.file=org.apache.log4j.RollingFileAppender
log4j.appender.file.File=${workbench.log}
log4j.appender.file.MaxFileSize=16MB
log4j.appender.file.layout=org.apache.log4j.PatternLayout
log4j.appender.file.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.hdfs.server.namenode.FSNamesystem.audit=WARN
log4j.logger.org.apache.hadoop.hdfs.server.datanode.DataNode.clienttrace=WARN
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
log4j.logger.org.apache.hadoop.hive.ql.exec.FunctionRegistry=ERROR
log4j.logger.org.apache.tez.common.TezUtilsInternal=ERROR
log4j.logger.org.apache.tez.util.LoggingUtils=ERROR
log4j.logger.DataNucleus=ERROR
"""


def write_configuration(layout: Layout, runtime: Runtime, overrides: Settings) -> None:
    settings = {**_hdfs(layout), **_yarn(layout), **_mapreduce(layout, runtime), **_hive(layout, runtime)}
    files: dict[str, list[str]] = {name: [] for _, name in _FILE_BY_PREFIX}
    for key, value in {**settings, **_BROWSER_GUARDS, **SHORT_WAITS, **overrides}.items():
        if value is None:
            continue
        text = str(value).lower() if isinstance(value, bool) else str(value)
        name = next(name for prefixes, name in _FILE_BY_PREFIX if key.startswith(prefixes))
        files[name].append(f"  <property><name>{escape(key)}</name><value>{escape(text)}</value></property>\n")
    folder = layout.directory / "conf"
    for name, properties in files.items():
        write_whole(folder / f"{name}.xml", f"<configuration>\n{''.join(properties)}</configuration>\n")
    write_whole(folder / "log4j.properties", _LOG4J)
    write_whole(folder / "hosts", f"{LOOPBACK} localhost {socket.gethostname()}\n")


def java_options(layout: Layout) -> list[str]:
    """For every JVM of a cluster."""
    # A laptop's own name may not resolve, or may resolve to the network's side of it.
    hosts = [] if layout.distributed else [f"-Djdk.net.hosts.file={layout.java_directory}/conf/hosts"]
    return [*QUICK_START, "-Djava.net.preferIPv4Stack=true", "-Dfile.encoding=UTF-8", *hosts]


def replication(layout: Layout) -> int:
    return 2 if layout.distributed else min(2, layout.nodes)


def _node_host(layout: Layout) -> str:
    """Each node is told its address, number and web port as Java properties, so one file serves all."""
    return "${workbench.host}" if layout.distributed else LOOPBACK


def _hdfs(layout: Layout) -> Settings:
    root, node = layout.java_directory, _node_host(layout)
    return {
        # For the NameNode, which parses the nodes' addresses too.
        "workbench.host": LOOPBACK,
        "workbench.port": 0,
        "fs.defaultFS": f"hdfs://{layout.address('namenode')}",
        "hadoop.tmp.dir": f"{root}/tmp",
        "dfs.namenode.name.dir": f"file://{root}/data/namenode",
        "dfs.namenode.http-address": layout.address("namenode-web"),
        "dfs.datanode.data.dir": f"file://{root}/data/${{workbench.daemon}}",
        "dfs.datanode.hostname": node,
        "dfs.datanode.address": f"{node}:0",
        "dfs.datanode.ipc.address": f"{node}:0",
        "dfs.datanode.http.address": f"{node}:${{workbench.port}}",
        "dfs.replication": replication(layout),
        # A quick start.
        "dfs.namenode.safemode.extension": 0,
        "dfs.namenode.safemode.min.datanodes": 1,
        "dfs.namenode.datanode.registration.ip-hostname-check": False,
        # A lost node is noticed in seconds, and writes go on without it.
        "dfs.heartbeat.interval": "1s",
        "dfs.namenode.heartbeat.recheck-interval": 5000,
        "dfs.namenode.stale.datanode.interval": 3000,
        "dfs.namenode.avoid.read.stale.datanode": True,
        "dfs.namenode.avoid.write.stale.datanode": True,
        "dfs.namenode.redundancy.interval.seconds": "1s",
        "dfs.namenode.replication.work.multiplier.per.iteration": 32,
        "dfs.namenode.replication.max-streams": 32,
        "dfs.namenode.replication.max-streams-hard-limit": 64,
        "dfs.client.block.write.replace-datanode-on-failure.best-effort": True,
    }


def _yarn(layout: Layout) -> Settings:
    scratch, node = f"{layout.java_directory}/tmp/${{workbench.daemon}}", _node_host(layout)
    return {
        "yarn.resourcemanager.hostname": layout.host("resourcemanager"),
        "yarn.resourcemanager.address": layout.address("resourcemanager"),
        "yarn.resourcemanager.scheduler.address": layout.address("resourcemanager-scheduler"),
        "yarn.resourcemanager.resource-tracker.address": layout.address("resourcemanager-tracker"),
        "yarn.resourcemanager.admin.address": layout.address("resourcemanager-admin"),
        "yarn.resourcemanager.webapp.address": layout.address("resourcemanager-web"),
        "yarn.nodemanager.hostname": node,
        "yarn.nodemanager.address": f"{node}:0",
        "yarn.nodemanager.localizer.address": f"{node}:0",
        "yarn.nodemanager.webapp.address": f"{node}:${{workbench.port}}",
        "yarn.nodemanager.local-dirs": f"{scratch}/local",
        "yarn.nodemanager.log-dirs": f"{scratch}/logs",
        "yarn.nodemanager.aux-services": "mapreduce_shuffle",
        "yarn.nodemanager.env-whitelist": f"JAVA_HOME,LANG,HADOOP_HOME,{MARKER}",
        "yarn.nodemanager.force.path": "${workbench.path}",
        "yarn.nodemanager.resource.memory-mb": 8192,
        "yarn.nodemanager.vmem-check-enabled": False,
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
        "yarn.nodemanager.log-container-debug-info.enabled": False,
        "yarn.log-aggregation-enable": True,
        "yarn.log-aggregation.retain-seconds": 7 * 24 * 3600,
        "yarn.log.server.url": f"{layout.url('historyserver')}/jobhistory/logs",
        "yarn.scheduler.minimum-allocation-mb": 256,
        "yarn.scheduler.capacity.root.queues": "default",
        "yarn.scheduler.capacity.root.default.capacity": 100,
        "yarn.scheduler.capacity.maximum-am-resource-percent": 0.5,
        # A lost node is noticed in seconds.
        "yarn.nm.liveness-monitor.expiry-interval-ms": 15000,
        "yarn.client.nodemanager-connect.max-wait-ms": 5000,
        "yarn.client.nodemanager-connect.retry-interval-ms": 500,
    }


def _mapreduce(layout: Layout, runtime: Runtime) -> Settings:
    class_path = f"-cp {runtime.class_path('hadoop')}{os.pathsep}$CLASSPATH"
    options = " ".join([*java_options(layout), runtime.archive_option("hadoop"), class_path])
    return {
        "mapreduce.framework.name": "yarn",
        "mapreduce.jobhistory.address": layout.address("historyserver"),
        "mapreduce.jobhistory.webapp.address": layout.address("historyserver-web"),
        "mapreduce.jobhistory.admin.address": layout.address("historyserver-admin"),
        "mapreduce.shuffle.port": 0,
        "mapreduce.application.classpath": runtime.class_path("hadoop"),
        "mapreduce.client.submit.file.replication": replication(layout),
        # As the administrator's options, so that they outlast a job's own `java.opts`.
        "yarn.app.mapreduce.am.admin-command-opts": options,
        "mapreduce.admin.map.child.java.opts": options,
        "mapreduce.admin.reduce.child.java.opts": options,
        "yarn.app.mapreduce.am.resource.mb": 1024,
        "yarn.app.mapreduce.am.command-opts": "-Xmx768m",
    }


def _hive(layout: Layout, runtime: Runtime) -> Settings:
    root = layout.java_directory
    scratch = f"{root}/tmp/hiveserver"
    return {
        "hive.server2.thrift.bind.host": layout.host("hiveserver"),
        "hive.server2.thrift.port": layout.port("hiveserver"),
        "hive.server2.thrift.http.port": layout.port("hiveserver"),
        "hive.server2.webui.port": 0,
        "hive.server2.enable.doAs": False,
        "hive.server2.max.start.attempts": 1,
        "javax.jdo.option.ConnectionURL": f"jdbc:derby:{root}/data/metastore",
        "datanucleus.schema.autoCreateAll": False,
        "hive.metastore.schema.verification": False,
        # A path in HDFS, which Tez in process also makes on the local disk.
        "hive.exec.scratchdir": f"{scratch}/shared",
        "hive.exec.local.scratchdir": f"{scratch}/local",
        "hive.downloaded.resources.dir": f"{scratch}/resources/${{hive.session.id}}",
        "hive.server2.logging.operation.enabled": False,
        "hive.execution.engine": "tez",
        "tez.ignore.lib.uris": True,
        "tez.runtime.io.sort.mb": 16,
        **(_tez_on_yarn(layout, runtime) if layout.distributed else _TEZ_IN_PROCESS),
        # Each Tez session would leave its file systems in the cache, until the heap is full.
        "fs.hdfs.impl.disable.cache": True,
        "fs.file.impl.disable.cache": True,
        # Work that nothing here uses.
        "tez.history.logging.service.class": "org.apache.tez.dag.history.logging.impl.DevNullHistoryLoggingService",
        "tez.dag.recovery.enabled": False,
        "tez.am.tez-ui.webservice.enable": False,
        "hive.server2.tez.initialize.default.sessions": False,
        "hive.server2.materializedviews.registry.impl": "DUMMY",
        "hive.scheduled.queries.executor.enabled": False,
        "hive.stats.column.autogather": False,
        "hive.metastore.event.db.notification.api.auth": False,
        "hive.notification.event.poll.interval": "0s",
    }


_TEZ_IN_PROCESS = {
    "tez.local.mode": True,
    "tez.local.mode.without.network": False,  # Otherwise a query cannot be cancelled.
    "tez.runtime.optimize.local.fetch": True,
}


def _tez_on_yarn(layout: Layout, runtime: Runtime) -> Settings:
    options = " ".join([*OPENS, *HIVE_OPTIONS, *java_options(layout), runtime.archive_option("hive")])
    return {
        "tez.use.cluster.hadoop-libs": False,
        "tez.cluster.additional.classpath.prefix": runtime.class_path("hive"),
        "tez.am.launch.cmd-opts": options,
        "tez.am.resource.memory.mb": 768,
        "hive.tez.java.opts": options,
        "hive.tez.container.size": 768,
        # An idle notebook gives its containers back.
        "tez.session.am.dag.submit.timeout.secs": 120,
    }
