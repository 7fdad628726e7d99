import gzip

import pytest

from workbench import WorkbenchError
from workbench.reporting.texts import upload_text


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.txt", "café\r\n".encode("cp1252"), "cp1252"),
        ("a.txt", "café\r".encode("utf-16"), "utf-16"),
        ("a.gz", gzip.compress("café\n".encode(), mtime=0), "utf-8"),
    ],
)
def test_a_text_arrives_as_utf8(local, tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content)
    assert local.fs.read_bytes(upload_text(local, str(tmp_path / name), encoding)) == "café\n".encode()


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("café".encode("cp1252"), "utf-8", "is not utf-8 text.*-p encoding cp1252"),
        ("cafe".encode("utf-16-le"), "utf-8", "zero bytes.*-p encoding utf-16"),
        (b"cafe", "klingon", "no encoding 'klingon'"),
    ],
)
def test_another_encoding_is_named_and_not_guessed(local, tmp_path, content, encoding, message):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(WorkbenchError, match=message):
        upload_text(local, str(tmp_path / "a.txt"), encoding)
