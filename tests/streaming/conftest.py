import pytest

from tests.streaming.scripts import SUMS, TEXT, WORDS, write


@pytest.fixture
def sample(request, root, tmp_path, monkeypatch):
    """The path of `TEXT` in the test's file system, with `mapper.py` and `reducer.py` in the working directory."""
    monkeypatch.chdir(tmp_path)
    write("mapper.py", WORDS)
    write("reducer.py", SUMS)
    session = request.getfixturevalue(next(name for name in ("wb", "cluster", "local") if name in request.fixturenames))
    session.fs.write_bytes(f"{root}/text", TEXT)
    return f"{root}/text"
