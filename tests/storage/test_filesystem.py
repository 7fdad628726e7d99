import bz2
import errno
import gzip
import os
import uuid
import zlib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from workbench import UsageError
from workbench.storage import globs


@pytest.fixture
def fs(wb):
    return wb.fs


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "films" / "old" / "empty").mkdir(parents=True)
    (tmp_path / "films" / "a.txt").write_bytes(b"alpha\n")
    (tmp_path / "films" / "old" / "b.txt").write_bytes(b"beta\n")
    return tmp_path / "films"


def tree(fs, top):
    return {e.path.removeprefix(top): None if e.is_dir else fs.read_bytes(e) for e in list(fs.walk(top))[1:]}


def test_bytes_come_back_exactly(fs, root):
    data = b"\xef\xbb\xbfa\r\n\xe9\x00\rb" * 300_000
    fs.write_bytes(f"{root}/new/parents/f", data)
    fs.write_bytes(f"{root}/empty", b"")
    assert fs.read_bytes(f"{root}/new/parents/f") == data
    assert fs.read_bytes(f"{root}/empty") == b""
    assert fs.stat(f"{root}/new/parents/f").size == fs.du(root) == len(data)
    assert fs.ls(root) == [f"{root}/empty", f"{root}/new"]
    assert fs.ls(f"{root}/empty") == [f"{root}/empty"]


def test_replacing_needs_overwrite(fs, root):
    fs.write_bytes(f"{root}/f", b"old")
    with pytest.raises(FileExistsError):
        fs.write_bytes(f"{root}/f", b"new")
    assert fs.read_bytes(f"{root}/f") == b"old"
    fs.write_bytes(f"{root}/f", b"new", overwrite=True)
    assert fs.read_bytes(f"{root}/f") == b"new"
    assert [child.name for child in fs.store.children(root)] == ["f"]


def test_failures_are_the_standard_kinds(fs, root, tmp_path):
    fs.write_bytes(f"{root}/d/f", b"x")
    for verb in (fs.ls, fs.stat, fs.du, fs.rm, fs.read_bytes, fs.head):
        for missing in (f"{root}/missing", f"{root}/d/f/below"):
            with pytest.raises(FileNotFoundError) as raised:
                verb(missing)
            assert raised.value.filename == missing
    with pytest.raises(FileNotFoundError):
        fs.put(tmp_path / "missing", f"{root}/target")
    with pytest.raises(IsADirectoryError):
        fs.read_bytes(f"{root}/d")
    with pytest.raises(IsADirectoryError):
        fs.write_bytes(f"{root}/d", b"x", overwrite=True)
    with pytest.raises(FileExistsError):
        fs.mkdir(f"{root}/d/f")
    with pytest.raises(NotADirectoryError):
        fs.mkdir(f"{root}/d/f/below")
    with pytest.raises(NotADirectoryError):
        fs.write_bytes(f"{root}/d/f/below", b"x")
    with pytest.raises(OSError, match="not empty") as raised:
        fs.rm(f"{root}/d")
    assert raised.value.errno == errno.ENOTEMPTY
    assert tree(fs, root) == {"/d": None, "/d/f": b"x"}


def test_a_file_put_to_a_directory_goes_inside(fs, root, folder):
    fs.mkdir(root)
    assert fs.put(folder / "a.txt", root) == f"{root}/a.txt"
    assert fs.put(folder / "a.txt", f"{root}/new/") == f"{root}/new/a.txt"
    with pytest.raises(FileExistsError):
        fs.put(folder / "a.txt", root)


def test_a_folder_put_twice_does_not_nest(fs, root, folder):
    fs.put(folder, root)
    with pytest.raises(FileExistsError):
        fs.put(folder, root)
    (folder / "a.txt").rename(folder / "c.txt")
    fs.put(folder, root, overwrite=True)
    assert tree(fs, root) == {"/c.txt": b"alpha\n", "/old": None, "/old/b.txt": b"beta\n", "/old/empty": None}


def test_a_folder_named_with_a_dot(fs, root, folder, monkeypatch):
    monkeypatch.chdir(folder / "old")
    fs.put(".", root)
    assert tree(fs, root) == {"/b.txt": b"beta\n", "/empty": None}


def test_get_keeps_local_files(fs, root, folder, tmp_path):
    fs.put(folder, f"{root}/films")
    copy = fs.get(f"{root}/films", tmp_path / "out" / "films")
    (copy / "mine.txt").write_text("mine")
    (copy / "a.txt").write_text("edited")
    with pytest.raises(FileExistsError):
        fs.get(f"{root}/films", tmp_path / "out")
    assert (copy / "a.txt").read_text() == "edited"
    fs.get(f"{root}/films", tmp_path / "out", overwrite=True)
    found = {path.name: path.read_text() for path in copy.rglob("*.txt")}
    assert found == {"a.txt": "alpha\n", "b.txt": "beta\n", "mine.txt": "mine"}
    assert os.listdir(tmp_path / "out") == ["films"]


def test_mv_and_cp(fs, root):
    for name in "ab":
        fs.write_bytes(f"{root}/d/{name}", name.encode())
    with pytest.raises(FileExistsError):
        fs.mv(f"{root}/d/a", f"{root}/d/b")
    for verb in (fs.mv, fs.cp):
        with pytest.raises(OSError, match="itself"):
            verb(f"{root}/d", f"{root}/d/inner")
    fs.cp(f"{root}/d", f"{root}/copy")
    fs.mv(f"{root}/d/a", f"{root}/d/b", overwrite=True)
    fs.mv(f"{root}/d", f"{root}/copy")
    assert tree(fs, f"{root}/copy") == {"/a": b"a", "/b": b"b", "/d": None, "/d/b": b"a"}
    fs.rm(f"{root}/copy", recursive=True)
    assert fs.ls(root) == []


def test_globs_are_hadoops(fs, root):
    for name in ("a1", "a2", "b1", ".hidden", "x*", "d/a1", "e/f/a1"):
        fs.write_bytes(f"{root}/{name}", b"")
    expected = {
        "*": ".hidden a1 a2 b1 d e x*",
        "a?": "a1 a2",
        "[a-b]1": "a1 b1",
        "[^a]1": "b1",
        "{a2,{d,e/f}/a1,none}": "a2 d/a1 e/f/a1",
        "*/a1": "d/a1",
        r"x\*": "x*",
        "none*": "",
    }
    for pattern, names in expected.items():
        assert fs.glob(f"{root}/{pattern}") == [f"{root}/{name}" for name in names.split()]
    for broken in ("{a", "[a", "[z-a]"):
        with pytest.raises(OSError, match="pattern"):
            fs.glob(f"{root}/{broken}")


def test_head_reads_a_jobs_compressed_parts(fs, root):
    fs.write_bytes(f"{root}/_SUCCESS", b"not data")
    fs.write_bytes(f"{root}/part-0.gz", gzip.compress(b"a\n"))
    fs.write_bytes(f"{root}/part-1.bz2", bz2.compress(b"b"))
    fs.write_bytes(f"{root}/part-2.deflate", zlib.compress(b"c\nd\n"))
    assert fs.head(root, 3) == "a\nb\nc\n"


@pytest.mark.parametrize("name", ["a.gz", "a.bz2", "a.deflate", "a.zst", "a.snappy"])
@pytest.mark.parametrize("content", [b"plain text\n", gzip.compress(b"a" * 100, mtime=0)[:-10]], ids=["plain", "cut"])
def test_a_damaged_archive_is_named(local, name, content):
    local.fs.write_bytes(name, content)
    with pytest.raises(OSError, match=f"Cut short, or not compressed.*{name}"):
        local.fs.head(name)


def test_arguments_of_the_wrong_type_change_nothing(local):
    fs = local.fs
    calls = [
        *((fs.write_bytes, "f", data) for data in ("text", None, 5)),
        *((verb, path) for verb in (fs.ls, fs.exists, fs.glob, fs.mkdir, fs.rm) for path in (None, b"f", ["f"])),
        *((fs.put, None, "f"), (fs.put, __file__, None), (fs.get, "/", 5), (fs.mv, "/", None)),
        *((fs.head, "/", "3"), (fs.head, "/", -1), (local.load_table, "t", None)),
    ]
    for verb, *arguments in calls:
        with pytest.raises(UsageError):
            verb(*arguments)
    with pytest.raises(OSError, match="empty"):
        fs.put("", "f")
    assert fs.ls("/") == []


def test_a_failed_write_block_leaves_the_old_file(fs, root):
    with fs.open(f"{root}/f", "w") as file:
        file.write("Amélie\n")
    with pytest.raises(ZeroDivisionError), fs.open(f"{root}/f", "wb", overwrite=True) as file:
        file.write(b"half")
        raise ZeroDivisionError
    with fs.open(f"{root}/f", "r") as file:
        assert list(file) == ["Amélie\n"]


def test_spellings_of_one_path(fs, root):
    fs.write_bytes(f"{root}/f", b"x")
    for spelling in (f"hdfs://{root}/f", f"hdfs://localhost:9000{root}/f", f"{root}//./x/../f", f"../..{root}/f"):
        assert fs.stat(spelling).path == f"{root}/f"
    for refused in ("", "/..", "/a/../../etc/passwd", "file:///etc/passwd", "s3://bucket/key", "/a:b"):
        with pytest.raises(OSError) as raised:
            fs.exists(refused)
        assert raised.value.errno == errno.EINVAL


def test_root_and_home_are_never_removed_or_replaced(local, folder):
    local.fs.write_bytes("precious", b"x")
    with pytest.raises(PermissionError):
        local.fs.rm("/", recursive=True)
    for target in ("/user", local.fs.home):
        with pytest.raises(FileExistsError):
            local.fs.put(folder, target, overwrite=True)
    assert local.fs.read_bytes("precious") == b"x"


PIECES = ["a", "é", "日", " ", "'", '"', "`", ";", "%", "%41", "+", "&", "${x}", "#LATEST", "..", "-", "=", "\n", "\\"]


@given(
    name=st.lists(st.sampled_from([*PIECES, *"*?[]{},"]), min_size=1, max_size=5)
    .map("".join)
    .filter(lambda n: n != "..")
)
@example(name="".join(PIECES))
@settings(max_examples=25)
def test_awkward_names_stay_as_they_are(fs, root, name):
    top = f"{root}/{uuid.uuid4().hex}"
    fs.write_bytes(f"{top}/{name}/{name}", name.encode())
    fs.mv(f"{top}/{name}/{name}", f"{top}/{name}/{name}x")
    assert fs.ls(f"{top}/{name}") == fs.glob(globs.escape(f"{top}/{name}/{name}") + "*") == [f"{top}/{name}/{name}x"]
    assert fs.read_bytes(f"{top}/{name}/{name}x") == name.encode()
    fs.rm(f"{top}/{name}", recursive=True)
    assert fs.ls(top) == []


def test_no_link_leads_out_of_the_embedded_namespace(local, folder):
    (folder / "link").symlink_to(folder / "a.txt")
    local.fs.put(folder, "/films")
    assert not local.fs.local_path("/films").joinpath("link").is_symlink()
    local.fs.local_path("/films").joinpath("out").symlink_to(folder)
    for verb in (local.fs.read_bytes, local.fs.rm, lambda path: local.fs.write_bytes(path, b"", overwrite=True)):
        with pytest.raises(PermissionError):
            verb("/films/out/a.txt")
    local.fs.rm("/films", recursive=True)
    assert (folder / "a.txt").read_bytes() == b"alpha\n"
