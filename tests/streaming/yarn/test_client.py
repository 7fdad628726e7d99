"""What reaches `hadoop` through each prefix. A script that records its arguments stands in for Java here."""

import os
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.servers.programs import free_port
from tests.servers.sshd import running_sshd
from workbench.errors import ServiceError
from workbench.settings import YarnSettings
from workbench.streaming.yarn.client import submit

AWKWARD = [
    "'",
    '"',
    "`id`",
    "$(id)",
    "${x}",
    " ",
    ";",
    "%",
    "#",
    "..",
    "-",
    "=",
    "\n",
    "\r",
    "\t",
    "\\",
    "é",
    "語",
    "*",
    "}",
]
RECORDER = '#!/bin/sh\nprintf "%s\\0" "$HADOOP_USER_NAME" "$@" > "$0.arguments"\n'
DOCKER = """#!/bin/sh
shift
while case $1 in -i) attached=1 ;; -it) echo "the input device is not a TTY"; exit 1 ;; *) false ;; esac; do shift; done
shift
[ "$attached" ] || exec </dev/null
exec "$@"
"""


def executable(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def yarn(**options):
    return YarnSettings(resource_manager="http://127.0.0.1:1", **options)


def recorded(script):
    return script.with_suffix(".arguments").read_bytes().decode().split("\0")[:-1]


@pytest.fixture(scope="module")
def hadoop(tmp_path_factory):
    return executable(tmp_path_factory.mktemp("an edge's") / "hadoop", RECORDER)


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    with running_sshd(tmp_path_factory.mktemp("sshd"), path="/usr/bin:/bin") as prefix:
        yield tuple(prefix)


@pytest.mark.parametrize("remote", [False, True], ids=["here", "ssh"])
@settings(max_examples=6)
@given(words=st.lists(st.lists(st.sampled_from(AWKWARD)).map("".join), min_size=8))
@example(words=[*AWKWARD, "".join(AWKWARD), "", "x" * 100_000])
def test_text_stays_text(request, hadoop, remote, words):
    prefix = request.getfixturevalue("ssh") if remote else ()
    submit(yarn(submit=prefix, streaming_command=(str(hadoop),), user="o'hara $USER"), words)
    assert recorded(hadoop) == ["o'hara $USER", *words, "-background"]


@pytest.mark.parametrize("flags", [(), ("-i",), ("-it",)])
def test_docker_is_asked_to_pass_the_script_on(tmp_path, hadoop, flags):
    docker = executable(tmp_path / "docker", DOCKER)
    submit(yarn(submit=(str(docker), "exec", *flags, "namenode"), streaming_command=(str(hadoop),)), ["a b", *flags])
    assert recorded(hadoop)[1:-1] == ["a b", *flags]


@pytest.mark.parametrize(
    ("script", "jar"),
    [
        ("hadoop-3/bin/hadoop", "hadoop-3/share/hadoop/tools/lib/hadoop-streaming-3.2.1.jar"),
        ("lib/hadoop/bin/hadoop", "lib/hadoop-mapreduce/hadoop-streaming.jar"),
        ("parcel/bin/hadoop", "parcel/lib/hadoop-mapreduce/hadoop-streaming-3.1.1.7.jar"),
    ],
)
def test_the_installations_own_jar_is_found_behind_a_link_on_the_path(tmp_path, monkeypatch, script, jar):
    executable(tmp_path / script, RECORDER)
    executable(tmp_path / jar, "")
    executable(tmp_path / jar.replace(".jar", "-sources.jar"), "")
    (tmp_path / "hadoop").symlink_to(tmp_path / script)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    submit(yarn(), [])
    _, verb, found, _ = recorded(tmp_path / "hadoop")
    assert (verb, os.path.realpath(found)) == ("jar", os.path.realpath(tmp_path / jar))


def test_each_missing_piece_is_named(tmp_path, hadoop, ssh):
    closed = (*ssh[:-1], "-p", str(free_port()), ssh[-1])
    stranger = (*ssh[:-1], "-o", "PubkeyAuthentication=no", ssh[-1])
    stuck = executable(tmp_path / "stuck", "#!/bin/sh\necho Retrying connect to server\nexec sleep 600\n")
    for options, message in [
        ({"submit": ("no-such-program",)}, "Cannot run 'no-such-program', the profile's `submit`"),
        ({"submit": closed}, "Connection refused"),
        ({"submit": stranger}, "Permission denied"),
        ({"submit": ssh, "hadoop": "/no/hadoop"}, "Cannot run `/no/hadoop` through"),
        ({"hadoop": str(hadoop), "streaming_jar": "/no/streaming.jar"}, "No streaming jar was found on this machine"),
        ({"streaming_command": (str(stuck),), "timeout": 0.5}, "did not finish in time: Retrying connect"),
    ]:
        with pytest.raises(ServiceError, match=re.escape(message)):
            submit(yarn(**options), [])
