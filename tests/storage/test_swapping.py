import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import workbench
from tests.storage.faults import FAULTS, at_each_step, fails_with_little_room
from workbench.storage.http import http_session


def contents(fs, path):
    return {file.name: fs.read_bytes(file) for file in fs.entries(path)}


def make_folder(path, word):
    path.mkdir()
    for name in "ab":
        (path / name).write_text(word)
    return path


@pytest.mark.parametrize("fault", FAULTS)
def test_an_upload_cut_at_any_step_leaves_one_version_whole(wb, root, tmp_path, fault):
    old, new = make_folder(tmp_path / "old", "old text"), make_folder(tmp_path / "new", "new text")
    wb.fs.put(old, f"{root}/data")
    seen = set()
    for _ in at_each_step(fault, f"wb.fs.put({str(new)!r}, '{root}/data', overwrite=True)"):
        with workbench.connect() as later:
            found = contents(later.fs, f"{root}/data")
            assert found in ({"a": b"old text", "b": b"old text"}, {"a": b"new text", "b": b"new text"})
            seen.add(found["a"])
            later.fs.put(old, f"{root}/data", overwrite=True)
        assert [child.name for child in wb.fs.store.children(root)] == ["data"]
    assert seen == {b"old text", b"new text"}


@pytest.mark.parametrize("look", ["child", "listing", "mkdir", "rm"])
def test_a_swap_cut_between_its_renames_is_finished_by_any_look(wb, root, tmp_path, monkeypatch, look):
    wb.fs.put(make_folder(tmp_path / "old", "old"), f"{root}/data")
    with workbench.connect() as writer:
        rename = writer.fs.store.rename

        def dying(source, target):
            if f"{root}/data" == (source if look == "rm" else target):
                raise OSError("Killed")
            rename(source, target)

        monkeypatch.setattr(writer.fs.store, "rename", dying)
        with pytest.raises(OSError, match="Killed"):
            writer.fs.put(make_folder(tmp_path / "new", "new"), f"{root}/data", overwrite=True)
    if look == "rm":
        wb.fs.rm(f"{root}/data", recursive=True)
        assert not wb.fs.exists(f"{root}/data")
        return
    if look == "listing":
        assert wb.fs.ls(root) == [f"{root}/data"]
    elif look == "mkdir":
        wb.fs.mkdir(f"{root}/data/more")
    assert wb.fs.read_bytes(f"{root}/data/a") == b"new"


def test_a_full_disk_leaves_the_old_version(wb, root, tmp_path):
    wb.fs.put(make_folder(tmp_path / "old", "old"), f"{root}/data")
    new = make_folder(tmp_path / "new", "new" * 100_000)
    if hdfs := wb.profile.hdfs:
        quota = {"op": "SETQUOTA", "storagespacequota": 100_000}
        http_session(hdfs).put(f"{hdfs.urls[0]}/webhdfs/v1{root}", params=quota).raise_for_status()
        with pytest.raises(OSError, match="quota"):
            wb.fs.put(new, f"{root}/data", overwrite=True)
    else:
        fails_with_little_room(f"wb.fs.put({str(new)!r}, '{root}/data', overwrite=True)", 100_000)
    assert contents(wb.fs, f"{root}/data") == {"a": b"old", "b": b"old"}
    assert [child.name for child in wb.fs.store.children(root)] == ["data"]


def test_eight_sessions_replace_one_directory(wb, root, tmp_path):
    def replace(number):
        folder = make_folder(tmp_path / str(number), str(number))
        with workbench.connect() as session:
            for _ in range(4):
                session.fs.put(folder, f"{root}/data", overwrite=True)
                assert session.fs.exists(f"{root}/data")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(replace, range(8)))
    found = contents(wb.fs, f"{root}/data")
    assert found.keys() == {"a", "b"}
    assert found["a"] == found["b"]
    assert [child.name for child in wb.fs.store.children(root)] == ["data"]


def test_scratch_goes_with_its_session_and_clean_takes_only_the_dead(wb, cli):
    write = "import os, workbench; wb = workbench.connect(); p = wb.scratch.new_path('x'); wb.fs.write_bytes(p, b'abc')"

    def session_ending_with(code):
        program = f"{write}; print(p, flush=True); {code}"
        return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.strip()

    wb.fs.write_bytes(alive := wb.scratch.new_path("mine"), b"x")
    assert not wb.fs.exists(session_ending_with("pass"))
    killed = session_ending_with("os.kill(os.getpid(), 9)")
    cli("clean")
    assert not wb.fs.exists(killed)
    assert wb.fs.exists(alive)
    wb.close()
    assert not wb.fs.exists(alive)


def test_forks_of_a_session_get_scratch_paths_of_their_own(local):
    program = (
        "import os, workbench; wb = workbench.connect(); child = os.fork(); "
        "os.write(1, f'{wb.scratch.new_path(\"x\")} '.encode()); child and os.wait()"
    )
    assert len(set(subprocess.check_output([sys.executable, "-c", program]).split())) == 2
