"""Each test starts a real HiveServer2, so each asks it several things."""

import logging
import socket
import socketserver
import threading
import traceback
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from tests.servers import certificates, kdc
from tests.servers.hive import running_hive
from tests.servers.ldap import running_ldap
from tests.servers.programs import free_port
from workbench.errors import ProfileError, ServiceError
from workbench.hive.client import Hive
from workbench.hive.server.engine import ServerEngine
from workbench.progress import silent
from workbench.settings import HiveSettings

PASSWORD = "pa55 w0rd:never-shown"
MANY_ROWS = "SELECT n, repeat('é', n % 7) AS text FROM (SELECT posexplode(split(space(24999), ' ')) AS (n, blank)) t"


@pytest.fixture
def ask(local):
    def ask(settings, statement="SELECT logged_in_user()"):
        engine = ServerEngine(settings, local.fs, local.scratch, python="python3", progress=silent)
        with closing(Hive(engine, local.fs, local.scratch, "default")) as hive:
            return hive.sql(statement).to_numpy().tolist()

    return ask


@pytest.fixture
def refusal(ask):
    def refusal(settings):
        with pytest.raises(ServiceError) as caught:
            ask(settings)
        shown = "".join(traceback.format_exception(caught.value)) + caught.value.detail + repr(settings)
        assert "never-shown" not in shown and "TSocket" not in shown
        return str(caught.value)

    return refusal


def assert_fetches_many_rows(ask, settings):
    assert ask(settings, MANY_ROWS) == [[n, "é" * (n % 7)] for n in range(25_000)]


@pytest.mark.cluster
def test_passwords_over_verified_tls(tmp_path, ask, refusal, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    issued = certificates.issue(tmp_path, "localhost")
    monkeypatch.setenv("HIVE_SECRET", PASSWORD)
    monkeypatch.setenv("WRONG_SECRET", "also never-shown")
    with running_ldap("ada", PASSWORD) as ldap:
        conf = {
            "hive.server2.authentication": "LDAP",
            "hive.server2.authentication.ldap.url": ldap,
            "hive.server2.use.SSL": True,
            "hive.server2.keystore.path": issued.key_store,
            "hive.server2.keystore.password": issued.password,
        }
        with running_hive(tmp_path / "hive", conf) as server:
            for transport in ("binary", "http"):
                login = {"user": "ada", "auth": "password", "password_env": "HIVE_SECRET"}
                right = server.settings(transport, tls=True, ca_file=issued.ca_file, **login)
                assert ask(right) == [["ada"]]
                assert_fetches_many_rows(ask, right)
                assert "certificate is not trusted" in refusal(replace(right, ca_file=None))
                assert "certificate is not trusted" in refusal(replace(right, host="127.0.0.1"))
                assert "Set tls = true" in refusal(replace(right, tls=False, ca_file=None))
                assert "failed for the user 'ada'" in refusal(replace(right, password_env="WRONG_SECRET"))
                assert "wants a password" in refusal(replace(right, auth="none", password_env=None))
                with pytest.raises(ProfileError, match="not set"):
                    ask(replace(right, password_env="UNSET_SECRET"))
    assert "never-shown" not in caplog.text


@pytest.mark.cluster
def test_kerberos(tmp_path, ask, refusal, monkeypatch):
    with kdc.running_kdc(tmp_path) as realm:
        conf = {
            "hadoop.security.authentication": "kerberos",
            "hive.server2.authentication": "KERBEROS",
            "hive.server2.authentication.kerberos.principal": realm.principal("hive"),
            "hive.server2.authentication.kerberos.keytab": realm.keytab,
            "hive.server2.thrift.sasl.qop": "auth-conf",
        }
        with running_hive(tmp_path / "hive", conf, realm.java_options) as server:
            for transport in ("binary", "http"):
                right = server.settings(transport, auth="kerberos")
                realm.log_in(monkeypatch)
                assert ask(right) == [[kdc.USER]]
                assert_fetches_many_rows(ask, right)
                assert 'Set auth = "kerberos"' in refusal(replace(right, auth="none"))
                realm.log_out(monkeypatch)
                assert "kinit" in refusal(right)


@pytest.mark.cluster
def test_no_sasl_and_wrong_transports(tmp_path, ask, refusal):
    with running_hive(tmp_path, {"hive.server2.authentication": "NOSASL"}) as server:
        binary, http = server.settings(auth="nosasl"), server.settings("http")
        assert_fetches_many_rows(ask, binary)
        assert_fetches_many_rows(ask, http)
        assert 'auth = "nosasl"' in refusal(replace(binary, auth="none"))
        assert 'transport = "http"' in refusal(replace(http, transport="binary"))
        assert 'transport = "http"' in refusal(replace(http, transport="binary", auth="nosasl"))
        assert "does not use TLS" in refusal(replace(http, tls=True))
        assert "`http_path`" in refusal(replace(http, http_path="elsewhere"))


def test_wrong_settings_for_a_default_server(cluster, ask, refusal):
    right = cluster.profile.hive
    assert "with SASL" in refusal(replace(right, auth="nosasl"))
    assert 'transport = "binary"' in refusal(replace(right, transport="http"))
    assert "does not use TLS" in refusal(replace(right, tls=True))
    assert "Database does not exist: absent" in refusal(replace(right, database="absent"))
    assert ask(replace(right, conf={"my.key": "7"}), "SELECT ${hiveconf:my.key}") == [[7]]


@contextmanager
def listening(reply):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(4096)
            self.request.sendall(reply)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@pytest.mark.parametrize("options", [{}, {"auth": "nosasl"}, {"transport": "http"}], ids=str)
def test_ports_with_no_hive_behind_them(refusal, options):
    def at(port):
        return refusal(HiveSettings(host="127.0.0.1", port=port, timeout=5, **options))

    assert "the port is closed" in at(free_port())
    with listening(b"") as port:
        assert "still starting" in at(port)
    with listening(b"SSH-2.0-OpenSSH\r\n") as port:
        assert "another service" in at(port)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        assert "still starting" in refusal(
            HiveSettings(host="127.0.0.1", port=mute.getsockname()[1], timeout=0.2, **options)
        )
