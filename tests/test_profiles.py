import os
import re
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

import workbench
from workbench.errors import ProfileError, ServiceError
from workbench.profiles import resolve_profile

CAMPUS = """\
default = "campus"

[profiles.campus]
user = "ada"
hosts = { "*.internal" = "127.0.0.1" }

[profiles.campus.hdfs]
urls = ["http://one:9870", "http://two:9870"]

[profiles.campus.yarn]
resource_manager = "http://one:8088"
submit = "ssh -p 22 'ada@edge'"
conf = { mapreduce.map.memory.mb = 2048, "mapreduce.map.speculative" = false }

[profiles.campus.hive]
host = "one"
user = "analyst"
transport = "HTTP"
password_env = "CAMPUS_PASSWORD"
"""


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "workbench.toml"


def test_the_argument_beats_the_environment_which_beats_the_file(config, monkeypatch):
    assert resolve_profile().name == "local"
    config.write_text(CAMPUS)
    assert resolve_profile().name == "campus"
    monkeypatch.setenv("WORKBENCH_PROFILE", "local")
    assert resolve_profile().name == "local"
    assert resolve_profile("campus").name == "campus"


def test_the_nearest_file_is_used_unless_one_is_named(config, tmp_path, monkeypatch):
    config.write_text(CAMPUS)
    (tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a/b")
    assert resolve_profile().name == "campus"
    (tmp_path / "a/workbench.toml").write_text(CAMPUS.replace("campus", "nearer"))
    assert resolve_profile().name == "nearer"
    monkeypatch.setenv("WORKBENCH_CONFIG", str(config))
    assert resolve_profile().name == "campus"
    monkeypatch.setenv("WORKBENCH_CONFIG", str(tmp_path / "absent.toml"))
    with pytest.raises(ProfileError, match=r"absent\.toml cannot be read"):
        resolve_profile()


def test_a_strangers_file_in_a_public_folder_is_not_taken_unasked(config, tmp_path, monkeypatch):
    config.write_text(CAMPUS)
    tmp_path.chmod(0o1777)
    if os.getuid() == 0:
        os.chown(config, 12345, -1)
    else:
        monkeypatch.setattr(os, "getuid", lambda: 12345)
    with pytest.raises(ProfileError, match="belongs to another user"):
        resolve_profile()


def test_services_inherit_from_their_profile_and_short_spellings_are_written_out(config):
    config.write_text(CAMPUS)
    profile = resolve_profile()
    assert (profile.python, profile.shared) == ("python3", True)
    assert (profile.hdfs.user, profile.yarn.user, profile.hive.user) == ("ada", "ada", "analyst")
    assert profile.hdfs.hosts == profile.yarn.hosts == {"*.internal": "127.0.0.1"}
    assert profile.yarn.submit == ("ssh", "-p", "22", "ada@edge")
    assert profile.yarn.conf == {"mapreduce.map.memory.mb": "2048", "mapreduce.map.speculative": "false"}
    assert (profile.hive.transport, profile.hive.port, profile.hive.auth) == ("http", 10001, "password")


def test_files_are_relative_to_the_file_that_names_them(config, tmp_path, monkeypatch):
    config.write_text(CAMPUS.replace("submit =", 'environment = "env.tgz"\nsubmit ='))
    (tmp_path / "env.tgz").touch()
    (tmp_path / "below").mkdir()
    monkeypatch.chdir("below")
    profile = resolve_profile()
    assert (profile.yarn.environment, profile.python) == (str(tmp_path / "env.tgz"), "environment/bin/python")


def test_no_profile_stands_in_for_another(config):
    config.write_text(CAMPUS)
    with pytest.raises(ProfileError, match=r"no profile 'Campus'.*describes campus"):
        workbench.connect("Campus")
    with pytest.raises(ServiceError, match="workbench cluster up"):
        workbench.connect("cluster").fs.ls("/")


def test_code_that_names_a_profile_fails_when_started_with_another(monkeypatch):
    monkeypatch.setenv("WORKBENCH_REQUIRED_PROFILE", "cluster")
    with pytest.raises(ProfileError, match="'local', but it was started with --profile cluster"):
        workbench.connect("local")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"campus"\n', '"lab"\n', "`default` should be one of: local, cluster, campus"),
        ("profiles.", "profile.", "unknown key `profile`: did you mean `profiles`?"),
        ("profiles.campus.hive", "profiles.cluster.hive", "`cluster` is built in"),
        ("campus.hdfs", "campus.HDFS", "did you mean `hdfs`?"),
        ("urls", "url", "[profiles.campus.hdfs] has an unknown key `url`: did you mean `urls`?"),
        ("http://two:9870", "hdfs://two:9000", "`urls` takes the service's web address, such as http://"),
        ("http://two:9870", "http://two:port", "`urls` takes the service's web address"),
        ("http://two:9870", "http://two:9870/dfshealth.html", "`urls` takes the service's web address"),
        ('resource_manager = "http://one:8088"', "", "`profiles.campus.yarn.resource_manager` is missing"),
        ("'ada@edge'", "'ada@edge", "`submit`: No closing quotation"),
        ('"HTTP"', '"thrift"', "`profiles.campus.hive.transport` should be 'binary' or 'http'"),
        ('host = "one"', 'host = "one:10000"', "the port goes in `port`"),
        ('host = "one"', 'host = "one"\nport = 70000', "`port` is a number from 1 to 65535"),
        ('host = "one"', 'host = "one"\nca_file = "ca.pem"', "there is no file"),
        ('user = "ada"', "timeout = 0", "`timeout` is a number of seconds above 0"),
        ('user = "ada"', "kerberos = 3", "`profiles.campus.hdfs.kerberos` should be a valid boolean"),
        ('"127.0.0.1"', '"http://127.0.0.1"', "neither `host` nor `host:port`"),
        ('"ada"', "“ada”", "line 4, column 8"),
    ],
)
def test_a_mistake_is_named(config, old, new, message):
    config.write_text(CAMPUS.replace(old, new))
    with pytest.raises(ProfileError, match=re.escape(message)) as caught:
        resolve_profile()
    assert str(config) in str(caught.value)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("password_env", "password"),
        ("CAMPUS_PASSWORD", "CAMPUS_PASSWORD!"),
        ("http://one:8088", "http://ada:CAMPUS_PASSWORD@one:8088"),
        ('host = "one"', 'host = "ada:CAMPUS_PASSWORD@one"'),
    ],
)
def test_a_password_typed_into_the_file_is_refused_and_not_repeated(config, old, new):
    config.write_text(CAMPUS.replace(old, new))
    with pytest.raises(ProfileError) as caught:
        resolve_profile()
    assert "CAMPUS_PASSWORD" not in "".join(traceback.format_exception(caught.value))


def test_the_password_stays_in_the_environment(config, monkeypatch):
    config.write_text(CAMPUS)
    monkeypatch.setenv("CAMPUS_PASSWORD", "open sesame")
    profile = resolve_profile()
    assert profile.hive.password() == "open sesame"
    assert "sesame" not in repr(profile)
    monkeypatch.delenv("CAMPUS_PASSWORD")
    with pytest.raises(ProfileError, match="is not set"):
        profile.hive.password()


def test_a_file_saved_on_windows_reads_the_same_or_names_its_encoding(config):
    config.write_text(CAMPUS)
    clean = resolve_profile()
    config.write_text(CAMPUS, encoding="utf-8-sig", newline="\r\n")
    assert resolve_profile() == clean
    config.write_text(CAMPUS, encoding="utf-16")
    with pytest.raises(ProfileError, match="not UTF-8"):
        resolve_profile()


def test_the_embedded_profile_does_not_load_pydantic(config):
    config.write_text(CAMPUS)
    code = "import sys, workbench; workbench.connect('local'); sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_manuals_examples_are_valid(config, tmp_path):
    manual = (Path(__file__).parents[1] / "docs" / "profiles.md").read_text()
    examples = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert len(examples) >= 3
    for name in ("campus-ca.pem", "tasks.tar.gz"):
        (tmp_path / name).touch()
    for example in examples:
        config.write_text(example)
        assert resolve_profile(re.search(r"\[profiles\.(\w+)", example)[1]).hdfs.urls
