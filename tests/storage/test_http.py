"""WebHDFS as other people's clusters offer it, each on real servers."""

import dataclasses
import subprocess
from contextlib import ExitStack

import pytest

import workbench
from tests.servers import certificates, kdc
from tests.servers.hadoop import HDFS, choose_profile, private_cluster, secure_web, writes
from tests.servers.programs import eventually, free_port, is_open, serving
from workbench.cluster import site
from workbench.cluster.daemons import Launcher
from workbench.cluster.layout import Layout
from workbench.cluster.roles import ROLES
from workbench.cluster.runtime import OPENS, prepare_runtime
from workbench.errors import ServiceError
from workbench.session import Session

pytestmark = pytest.mark.cluster


@pytest.fixture
def connect(monkeypatch, tmp_path):
    def connected(**hdfs):
        choose_profile(monkeypatch, tmp_path, {"hdfs": hdfs})
        return sessions.enter_context(workbench.connect()).fs

    with ExitStack() as sessions:
        yield connected


def test_an_address_is_reached_where_hosts_says(cluster, cluster_home, root):
    layout = Layout.stored(cluster_home)
    hosts = {"*.Invalid:1": layout.address("namenode-web"), "namenode.invalid": "127.0.0.1"}
    for url in ("http://namenode.invalid:1", f"http://namenode.invalid:{layout.port('namenode-web')}"):
        hdfs = dataclasses.replace(cluster.profile.hdfs, urls=(url,), hosts=hosts)
        with Session(dataclasses.replace(cluster.profile, hdfs=hdfs)) as remapped:
            remapped.fs.write_bytes(f"{root}/#LATEST", url.encode(), overwrite=True)
        assert cluster.fs.read_bytes(f"{root}/#LATEST") == url.encode()


def test_https_and_kerberos(tmp_path, monkeypatch, connect):
    issued = certificates.issue(tmp_path, "localhost")
    port = free_port()
    with kdc.running_kdc(tmp_path) as realm:
        settings = {
            **secure_web(realm, issued),
            "hadoop.security.authentication": "kerberos",
            **{f"dfs.{role}.kerberos.principal": realm.principal("hadoop") for role in HDFS},
            **{f"dfs.{role}.keytab.file": realm.keytab for role in HDFS},
            "dfs.block.access.token.enable": True,
            "dfs.data.transfer.protection": "authentication",
            "dfs.http.policy": "HTTPS_ONLY",
            "dfs.namenode.https-address": f"127.0.0.1:{port}",
            "dfs.datanode.https.address": "127.0.0.1:${workbench.port}",
            "dfs.datanode.hostname": "localhost",
        }
        options = {"settings": settings, "java_options": realm.java_options, "verify": False}
        with private_cluster(tmp_path / "cluster", HDFS, **options):
            secure = {"urls": [f"https://localhost:{port}"], "ca_file": issued.ca_file, "kerberos": True}
            realm.log_in(monkeypatch)
            fs = connect(**secure)
            eventually(lambda: writes(fs, "/secret"))
            assert fs.read_bytes("/secret") == b"/secret"
            assert (fs.stat("/secret").owner, fs.home) == (kdc.USER, f"/user/{kdc.USER}")

            # Through a tunnel, the certificate and the principal are still those of the cluster's own name.
            tunnelled = connect(**secure | {"urls": ["https://localhost:1"], "hosts": {"*:1": f"127.0.0.1:{port}"}})
            assert tunnelled.read_bytes("/secret") == b"/secret"

            for wrong, message in [
                ({"urls": secure["urls"], "kerberos": True}, "certificate is not trusted"),
                (secure | {"urls": [f"https://127.0.0.1:{port}"]}, "certificate is not trusted for that name"),
                (secure | {"urls": [f"http://localhost:{port}"]}, "web port and scheme"),
                (secure | {"kerberos": False}, "wants Kerberos. Set `kerberos = true`"),
            ]:
                with pytest.raises(ServiceError, match=message):
                    connect(**wrong).ls("/")
            realm.log_out(monkeypatch)
            for named in ({}, {"user": kdc.USER}):
                with pytest.raises(ServiceError, match="`kinit`"):
                    connect(**secure, **named).ls("/")


def test_a_session_follows_the_active_namenode(tmp_path, connect):
    rpc, web = ({name: free_port() for name in "ab"} for _ in range(2))
    settings = {
        "fs.defaultFS": "hdfs://pair",
        "dfs.nameservices": "pair",
        "dfs.ha.namenodes.pair": "a,b",
        **{f"dfs.namenode.rpc-address.pair.{name}": f"127.0.0.1:{rpc[name]}" for name in rpc},
        **{f"dfs.namenode.http-address.pair.{name}": f"127.0.0.1:{web[name]}" for name in web},
        "dfs.ha.namenode.id": "${workbench.daemon}",
        "dfs.namenode.name.dir": f"file://{tmp_path}/${{workbench.daemon}}",
        "dfs.namenode.shared.edits.dir": f"file://{tmp_path}/edits",
        "dfs.client.failover.proxy.provider.pair": (
            "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        ),
    }
    launcher = Launcher(Layout(tmp_path), prepare_runtime())
    site.write_configuration(launcher.layout, launcher.runtime, settings)

    def command(name, role, port=0):
        identity = [f"-Dworkbench.daemon={name}", f"-Dworkbench.port={port}"]
        return [*launcher.java(), *OPENS, *identity, ROLES[role].main_class]

    def activate(name):
        admin = [*launcher.java(), "org.apache.hadoop.hdfs.tools.DFSHAAdmin", "-transitionToActive", "--forceactive"]
        eventually(lambda: subprocess.run([*admin, name], capture_output=True).returncode == 0)

    subprocess.run([*command("a", "namenode"), "-format", "-nonInteractive"], check=True, capture_output=True)
    subprocess.run(["cp", "-R", tmp_path / "a", tmp_path / "b"], check=True)
    with ExitStack() as servers:

        def start(name, role, port):
            return servers.enter_context(serving(command(name, role, port), port=port, log=tmp_path / f"{name}.log"))

        namenodes = {name: start(name, "namenode", port) for name, port in web.items()}
        start("data", "datanode", free_port())
        eventually(lambda: all(map(is_open, rpc.values())))
        fs = connect(urls=[f"http://127.0.0.1:{port}" for port in web.values()])
        activate("b")
        eventually(lambda: writes(fs, "/before"))
        namenodes["b"].terminate()
        namenodes["b"].wait()
        with pytest.raises(ServiceError):
            fs.ls("/")
        activate("a")
        eventually(lambda: writes(fs, "/after"))
        assert [fs.read_bytes(path) for path in fs.ls("/")] == [b"/after", b"/before"]
