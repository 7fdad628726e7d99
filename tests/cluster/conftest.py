import pytest

from workbench.cluster import control


@pytest.fixture
def private_home(tmp_path, monkeypatch):
    """A home whose cluster a test may start and break. Its name has a space, as users' often do."""
    home = tmp_path / "Jo Doe's home"
    monkeypatch.setenv("WORKBENCH_HOME", str(home))
    yield home
    control.down(home)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Returns the real cache's jars, and hides them from the test and its children."""
    from workbench.cluster import jars

    fetched = jars.fetch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty cache"))
    assert not jars.are_fetched()
    return fetched
