"""OpenSSH's server on loopback, which admits the current user with a key made for the occasion."""

import os
import subprocess
from contextlib import contextmanager

from tests.servers.programs import free_port, program, serving

_SERVER = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
SetEnv PATH={path}
"""
_CLIENT = """
Host edge
  HostName 127.0.0.1
  Port {port}
  IdentityFile {folder}/user
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile {folder}/known_hosts
"""


@contextmanager
def running_sshd(folder, *, path):
    """Gives the command prefix that logs in. `path` is the PATH on the other side."""
    ssh, keygen = (program(name, package="openssh-client") for name in ("ssh", "ssh-keygen"))
    sshd, port = program("sshd", package="openssh-server"), free_port()
    for key in ("host", "user"):
        subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(_SERVER.format(port=port, folder=folder, path=path))
    (folder / "ssh_config").write_text(_CLIENT.format(port=port, folder=folder))
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # Where root's sshd confines its children; its service makes it.
    with serving([sshd, "-D", "-e", "-f", folder / "sshd_config"], port=port, log=folder / "sshd.log"):
        yield [ssh, "-F", str(folder / "ssh_config"), "edge"]
