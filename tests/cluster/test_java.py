import pytest

from workbench.cluster import control


def put_java(folder, version):
    (folder / "bin").mkdir()
    script = folder / "bin" / "java"
    script.write_text(f"""#!/bin/sh\necho '    java.home = {folder}\nopenjdk version "{version}"' >&2\n""")
    script.chmod(0o755)


@pytest.mark.parametrize(("version", "named"), [("1.8.0_402", "Java 8"), ("25", "Java 25"), ("23.0.1", "Java 23")])
def test_an_unsupported_java_is_named_before_anything_starts(version, named, tmp_path, home, monkeypatch, cli):
    put_java(tmp_path, version)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    (line,) = cli("cluster", "up", status=1).stderr.splitlines()
    assert named in line and "install Java 17" in line
    assert not (home / "cluster").exists()


def test_a_missing_java_gets_the_fix_in_one_line(tmp_path, monkeypatch, cli):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    (line,) = cli("cluster", "up", status=1).stderr.splitlines()
    assert "none on PATH" in line and "apt install openjdk-17" in line
    assert control.missing_tools() in line


def test_a_wrong_java_home_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert f"JAVA_HOME ({tmp_path})" in control.missing_tools()


def test_a_missing_maven_gets_the_fix_in_one_line(tmp_path, monkeypatch, cli):
    put_java(tmp_path, "17.0.2")
    for name in ("JAVA_HOME", "PATH", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    (line,) = cli("cluster", "up", status=1).stderr.splitlines()
    assert "apt install maven" in line and "--from DIR" in line
    assert control.missing_tools() in line
