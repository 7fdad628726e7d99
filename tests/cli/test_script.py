import shlex
import zipfile

import pytest

WORD_COUNT = """
def mapper(_, text, writer, conf):
    for word in text.split():
        if len(word) >= conf.get_int("min.length", 0):
            writer.emit(word, 1)

def reducer(word, counts, writer):
    writer.emit(word, next(counts) + sum(counts))

def offsets(offset, text, writer):
    writer.count("lines", 1)
    writer.status("reading")
    writer.progress()
    writer.emit(offset + 1, text)
"""


@pytest.fixture
def script(cli, tmp_path, root):
    def run(wb, source, *arguments, text="a bb\tbb\nccc bb\n", status=0):
        (tmp_path / "word-count.py").write_text(source)
        wb.fs.write_bytes(f"{root}/in", text.encode())
        done = cli("script", "word-count.py", f"{root}/in", f"{root}/out", *arguments, status=status)
        return done if status or "--pretend" in arguments else b"".join(wb.fs.lines(f"{root}/out")).decode()

    return run


def test_word_count_with_options(wb, script):
    output = script(wb, WORD_COUNT, "-c", "reducer", "-t", ",", "-D", "min.length=2", "--num-reducers", "2")
    assert sorted(output.splitlines()) == ["bb,3", "ccc,1"]


def test_map_only_job_gets_byte_offsets(local, script):
    assert (
        script(local, WORD_COUNT, "-m", "offsets", "--num-reducers", "0", "-t", "", text="é\r\nb\tc\n") == "1é\n5b\tc\n"
    )


def test_types_reach_the_reducer_and_keys_are_grouped_by_pickle(local, script):
    source = """
def mapper(_, text, writer):
    seen = []
    for key in 1, 1.0, 1, (1, "a"), None, b"x":
        seen.append(0)
        writer.emit(key, seen)

def reducer(key, values, writer):
    writer.emit(key, sorted(map(len, values)))
"""
    lines = script(local, source, text="x\n").splitlines()
    assert sorted(lines) == ["(1, 'a')\t[4]", "1\t[1, 3]", "1.0\t[2]", "None\t[5]", "b'x'\t[6]"]


def test_files_modules_environment_and_xml(local, script, tmp_path):
    (tmp_path / "side.txt").write_text("file")
    (tmp_path / "beside.py").write_text("NAME = 'beside'")
    (tmp_path / "job.xml").write_text(
        "<configuration><property><name>x.y</name><value>[1]</value></property></configuration>"
    )
    with zipfile.ZipFile(tmp_path / "lib.zip", "w") as archive:
        archive.writestr("zipped.py", "NAME = 'zip'")
    source = """
import os, beside, zipped
def mapper(_, text, writer, conf):
    writer.emit(open("side.txt").read(), (beside.NAME, zipped.NAME, os.environ["V"], conf.get_json("x.y")))
"""
    options = (
        "--upload-file-to-cache side.txt --python-zip lib.zip --set-env V=1 --hadoop-conf job.xml --num-reducers 0"
    )
    assert script(local, source, *options.split(), text="x\n") == "file\t('beside', 'zip', '1', [1])\n"


def test_pretend_prints_a_command_that_runs_the_job(local, script, root, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = script(local, WORD_COUNT, "--pretend").stdout
    assert not local.fs.exists(f"{root}/out")
    cli("stream", *shlex.split(command.replace("\\\n", ""))[2:])
    assert local.fs.head(f"{root}/out") == "a\t1\nbb\t3\nccc\t1\n"


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("def mapper(key, text, writer): pass", [], "no function 'reducer'"),
        ("def mapper(line): pass", [], "mapper(key, text, writer)"),
        ("def mapper(key, text, writer): int(text)", ["--num-reducers", "0"], "int(text)"),
        (WORD_COUNT, ["--num-reducers", "0", "-c", "reducer"], "cannot have a combiner"),
    ],
)
def test_failures(local, script, source, arguments, message):
    assert message in script(local, source, *arguments, status=1).stderr
