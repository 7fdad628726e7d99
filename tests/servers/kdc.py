"""An MIT Kerberos realm on loopback."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from tests.servers.programs import cannot_run, free_port, program, serving

REALM = "WORKBENCH.TEST"
USER = "ada"
SERVICES = ("HTTP", "hadoop", "hive")

_CONFIG = """
[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1

[realms]
{realm} = {{
  kdc = 127.0.0.1:{port}
  kdc_listen = 127.0.0.1:{port}
  kdc_tcp_listen = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
"""


@dataclass(frozen=True)
class Realm:
    """Each of `SERVICES` has a principal on the host `localhost`, which is the name that clients must use."""

    folder: Path

    @property
    def keytab(self):
        return self.folder / "all.keytab"

    @property
    def java_options(self):
        return [f"-Djava.security.krb5.conf={self.folder / 'krb5.conf'}"]

    @property
    def environment(self):
        """Of a client that holds a ticket for `USER`."""
        return {"KRB5_CONFIG": str(self.folder / "krb5.conf"), "KRB5CCNAME": f"FILE:{self.folder / 'tickets'}"}

    def principal(self, service):
        return f"{service}/localhost@{REALM}"

    def log_in(self, monkeypatch):
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def log_out(self, monkeypatch):
        self.log_in(monkeypatch)
        monkeypatch.setenv("KRB5CCNAME", f"FILE:{self.folder / 'no-tickets'}")


@contextmanager
def running_kdc(folder):
    if not find_spec("requests_gssapi"):
        cannot_run("The `kerberos` extra is not installed.")
    realm, port = Realm(folder), free_port()
    (folder / "krb5.conf").write_text(_CONFIG.format(realm=REALM, port=port, folder=folder))
    env = {**os.environ, **realm.environment, "KRB5_KDC_PROFILE": str(folder / "krb5.conf")}

    def run(name, *arguments, package, **options):
        command = [program(name, package=package), *arguments]
        subprocess.run(command, env=env, check=True, capture_output=True, text=True, **options)

    run("kdb5_util", "create", "-s", "-P", os.urandom(8).hex(), package="krb5-kdc")
    principals = [USER, *map(realm.principal, SERVICES)]
    script = "".join(f"addprinc -randkey {name}\nktadd -k {realm.keytab} {name}\n" for name in principals)
    run("kadmin.local", package="krb5-admin-server", input=script)
    with serving([program("krb5kdc", package="krb5-kdc"), "-n"], port=port, log=folder / "kdc.log", env=env):
        run("kinit", "-k", "-t", realm.keytab, USER, package="krb5-user")
        yield realm
