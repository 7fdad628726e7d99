"""Private Hadoop clusters, and profiles that treat a cluster as someone else's."""

import json
import shlex
from contextlib import contextmanager

from tests.servers.programs import free_base_port
from workbench.cluster import control
from workbench.cluster.jars import jars_dir
from workbench.cluster.layout import Layout
from workbench.cluster.profile import STREAMING, client_command
from workbench.errors import ServiceError

HDFS = ("namenode", "datanode")
HADOOP = (*HDFS, "resourcemanager", "nodemanager", "historyserver")


@contextmanager
def private_cluster(home, roles, **options):
    try:
        yield control.up(home, base_port=free_base_port(), roles=roles, **options)
    finally:
        control.down(home)


def secure_web(realm, issued):
    """Settings for a key store, and for SPNEGO on every web port."""
    return {
        "hadoop.security.auth_to_local": "RULE:[1:$1]\nRULE:[2:$1]",
        "hadoop.http.filter.initializers": "org.apache.hadoop.security.AuthenticationFilterInitializer",
        "hadoop.http.authentication.type": "kerberos",
        "hadoop.http.authentication.kerberos.principal": realm.principal("HTTP"),
        "hadoop.http.authentication.kerberos.keytab": realm.keytab,
        "dfs.web.authentication.kerberos.principal": realm.principal("HTTP"),
        "dfs.web.authentication.kerberos.keytab": realm.keytab,
        "dfs.permissions.enabled": False,
        "ssl.server.keystore.type": "pkcs12",
        "ssl.server.keystore.location": issued.key_store,
        "ssl.server.keystore.password": issued.password,
        "ssl.server.keystore.keypassword": issued.password,
    }


def sections(home, *names):
    """The named sections of a profile for the cluster in `home`."""
    layout = Layout.stored(home)
    tables = {
        "hdfs": {"urls": [layout.url("namenode")]},
        "yarn": {
            "resource_manager": layout.url("resourcemanager"),
            "streaming_command": client_command(home, STREAMING),
        },
        "hive": {"host": "127.0.0.1", "port": layout.port("hiveserver")},
    }
    return {name: tables[name] for name in names}


def choose_profile(monkeypatch, folder, table):
    """Write `table` to a workbench.toml, for this process and its children to use."""
    (folder / "workbench.toml").write_text(f"profiles.theirs = {_toml(table)}\n")
    monkeypatch.setenv("WORKBENCH_CONFIG", str(folder / "workbench.toml"))
    monkeypatch.setenv("WORKBENCH_PROFILE", "theirs")


def install_hadoop_script(folder, home):
    """Apache's layout, whose `bin/hadoop jar JAR ...` runs that jar against the cluster in `home`."""
    *java, _ = client_command(home, STREAMING)
    (streaming,) = jars_dir().glob("hadoop-streaming-*.jar")
    (folder / "share/hadoop/tools/lib").mkdir(parents=True)
    (folder / "share/hadoop/tools/lib" / streaming.name).symlink_to(streaming)
    (folder / "bin").mkdir()
    script = folder / "bin" / "hadoop"
    script.write_text(f'#!/bin/sh\nshift\nexec {shlex.join(java)} org.apache.hadoop.util.RunJar "$@"\n')
    script.chmod(0o755)
    return script


def writes(fs, path):
    """False until the DataNode has reported."""
    try:
        fs.write_bytes(path, path.encode(), overwrite=True)
    except ServiceError as error:
        print(error, error.detail)
        return False
    return True


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, default=str, ensure_ascii=False)
