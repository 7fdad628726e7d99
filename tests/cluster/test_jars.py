import os
from xml.etree import ElementTree

import pytest

from workbench.cluster import jars, patches
from workbench.errors import ClusterError


def test_the_pom_and_the_hash_lists_name_the_same_jars():
    items = ElementTree.parse(jars.PINNED / "pom.xml").findall(".//{*}artifactItem")
    assert ["-".join(field.text for field in item[1:]) + ".jar" for item in items] == list(jars.all_pinned())


def test_a_patch_refuses_a_class_that_it_was_not_written_for():
    with pytest.raises(ClusterError, match="TaskAttemptListenerImpl"):
        patches.LOOPBACK[0].apply(b"\xca\xfe\xba\xbe")


@pytest.mark.cluster
def test_maven_fetches_the_jars_and_a_stick_passes_them_on(empty_cache, tmp_path, cli, monkeypatch):
    stick = tmp_path / "USB stick"
    assert str(stick) in cli("cluster", "fetch", "--to", stick).stdout
    assert sorted(os.listdir(stick)) == sorted(jars.all_pinned())

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another laptop"))
    monkeypatch.setenv("PATH", "")
    jars.fetch(stick)
    assert jars.are_fetched()


@pytest.mark.cluster
@pytest.mark.parametrize(("content", "complaint"), [(None, "is missing"), (b"altered", "its SHA-256 is")])
def test_a_faulty_stick_is_refused(content, complaint, empty_cache, tmp_path, cli):
    name = next(iter(jars.all_pinned()))
    if content:
        (tmp_path / name).write_bytes(content)
    error = cli("cluster", "up", "--base-port", "19000", "--from", tmp_path, status=1).stderr
    assert name in error and complaint in error and "fetch --to" in error
    assert os.listdir(jars.jars_dir()) == []


@pytest.mark.cluster
def test_a_jar_that_changed_in_the_cache_is_replaced(empty_cache):
    jar = jars.fetch(empty_cache) / "commons-cli-1.9.0.jar"
    jar.write_bytes(b"altered")
    jars.fetch(empty_cache)
    assert jar.read_bytes() == (empty_cache / jar.name).read_bytes()


@pytest.mark.cluster
def test_a_failed_download_says_why_and_caches_nothing(empty_cache, tmp_path, monkeypatch, cli):
    (tmp_path / ".m2").mkdir()
    (tmp_path / ".m2" / "settings.xml").write_text("<settings><offline>true</offline></settings>")
    monkeypatch.setenv("MAVEN_OPTS", f"-Duser.home={tmp_path}")
    error = cli("cluster", "fetch", status=1).stderr
    assert "--from DIR" in error and "offline" in error
    assert os.listdir(jars.jars_dir()) == []
