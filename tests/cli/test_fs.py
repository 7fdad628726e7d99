import gzip
import re

import pytest

from workbench.cli.fs import main


@pytest.fixture
def dfs(wb, root, tmp_path, monkeypatch, capfdbinary):
    """Run one command line, in which `@` is the test's directory."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_bytes(b"alpha\n")
    (tmp_path / "b.txt").write_bytes(b"beta")
    wb.fs.mkdir(root)

    def run(line, status=0):
        assert main(line.replace("@", root).split()) == status
        out, err = capfdbinary.readouterr()
        return (out + err).decode().replace(root, "@")

    return run


def test_put_list_and_read(dfs):
    dfs("-put a.txt b.txt @")
    dfs("-copyFromLocal a.txt @/new/c.txt")
    listing = dfs("-ls @").splitlines()
    assert listing[0] == "Found 3 items"
    assert re.fullmatch(r"-rw-r--r-- +1 \S+ supergroup +6 \d{4}-\d\d-\d\d \d\d:\d\d @/a.txt", listing[1])
    assert re.fullmatch(r"drwxr-xr-x +- \S+ supergroup +0 .* @/new", listing[3])
    assert dfs("-ls -C -R @").split() == ["@/a.txt", "@/b.txt", "@/new", "@/new/c.txt"]
    assert dfs("-ls -C -S -r @").split() == ["@/new", "@/b.txt", "@/a.txt"]
    assert dfs("-cat @/*.txt") == "alpha\nbeta"
    assert dfs("-du -s @").split() == ["16", "16", "@"]


def test_a_failing_path_does_not_stop_the_others(dfs):
    dfs("-put a.txt @")
    assert dfs("-cat @/none @/a.txt", 1) == "alpha\ncat: `@/none': No such file or directory\n"
    assert "File exists (-f replaces it)" in dfs("-put a.txt b.txt @", 1)
    assert dfs("-cat @/b.txt") == "beta"
    dfs("-put -f b.txt @/a.txt")
    assert dfs("-cat @/a.txt") == "beta"


def test_mkdir_rm_and_test(dfs):
    dfs("-mkdir @/x/y", 1)
    dfs("-mkdir -p @/x/y")
    assert "File exists" in dfs("-mkdir @/x", 1)
    dfs("-touchz @/x/zero")
    for line, status in {"-d @/x": 0, "-f @/x": 1, "-e @/no": 1, "-z @/x/zero": 0, "-s @/x/zero": 1}.items():
        assert dfs(f"-test {line}", status) == ""
    assert "Is a directory" in dfs("-rm @/x/y", 1)
    dfs("-rmdir @/x", 1)
    assert dfs("-rm -r -skipTrash @/x") == "Deleted @/x\n"
    dfs("-rm @/x", 1)
    assert dfs("-rm -rf @/x") == ""


def test_copy_move_and_download(dfs, tmp_path):
    dfs("-put a.txt b.txt @/in/")
    dfs("-cp @/in @/copy")
    dfs("-cp @/in @/copy")
    dfs("-cp @/in @/copy", 1)
    dfs("-cp -f @/in @/copy")
    dfs("-mv @/in/* @/missing", 1)
    dfs("-mv @/in/* @")
    assert dfs("-ls -C @ @/copy/in").split() == [
        "@/a.txt",
        "@/b.txt",
        "@/copy",
        "@/in",
        "@/copy/in/a.txt",
        "@/copy/in/b.txt",
    ]
    dfs("-getmerge -nl @/copy merged")
    dfs("-getmerge @/none merged", 1)
    assert (tmp_path / "merged").read_text() == "alpha\n\nbeta\n"
    dfs("-get @/b.txt a.txt", 1)
    dfs("-get @/copy")
    assert (tmp_path / "copy" / "in" / "b.txt").read_text() == "beta"


def test_putting_a_folder_again_merges_as_hadoop_does(dfs, tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "a.txt").rename(tmp_path / "d" / "a.txt")
    dfs("-put b.txt @/d/b.txt")
    dfs("-put -f d @")
    assert dfs("-ls -C @/d").split() == ["@/d/a.txt", "@/d/b.txt"]


def test_head_tail_text_and_sizes(dfs, wb, root):
    text = "".join(f"{number:04}\n" for number in range(1000))
    wb.fs.write_bytes(f"{root}/long", text.encode())
    wb.fs.write_bytes(f"{root}/long.gz", gzip.compress(text.encode()))
    assert (dfs("-head @/long"), dfs("-tail @/long"), dfs("-text @/long.gz")) == (text[:1024], text[-1024:], text)
    assert dfs("-du -h @/long") == "4.9 K  4.9 K  @/long\n"


@pytest.mark.parametrize("line", ["-frobnicate", "-ls -z /", "-mv /a", "-test /a", ""])
def test_misuse_exits_255(line, capsys):
    assert main(line.split()) == 255
    assert "Usage: workbench fs" in capsys.readouterr().err


def test_standard_input_through_the_real_command(wb, root, cli):
    cli("fs", "-put", "-", f"{root}/piped", input=b"\xff\r\n", text=False)
    assert cli("fs", "-cat", f"{root}/piped", "--profile", wb.profile.name, text=False).stdout == b"\xff\r\n"
