import dataclasses
import hashlib
import http.server
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.movielens import made_up
from workbench import DataError
from workbench.movielens import fetching
from workbench.movielens.releases import RELEASES


@pytest.fixture
def site(tmp_path, monkeypatch):
    made_up.write(tmp_path / "zipped" / "ml-1m", "ml-1m")
    archive = Path(shutil.make_archive(tmp_path / "ml-1m", "zip", tmp_path / "zipped")).read_bytes()
    site = SimpleNamespace(status=200, body=archive, length=len(archive), requests=[], cache=tmp_path / "cache")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests.append(self.path)
            self.send_response(site.status)
            self.send_header("Content-Length", site.length)
            self.end_headers()
            self.wfile.write(site.body)

    checksum = f"sha256:{hashlib.sha256(archive).hexdigest()}"
    monkeypatch.setitem(RELEASES, "ml-1m", dataclasses.replace(RELEASES["ml-1m"], checksum=checksum))
    monkeypatch.setattr(fetching, "cache_dir", lambda: site.cache)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("WORKBENCH_MOVIELENS_URL", f"http://127.0.0.1:{server.server_port}/")
        yield site
        server.shutdown()


def test_a_download_shows_progress_and_is_cached(site, local):
    fractions = []

    @contextmanager
    def progress(label):
        yield fractions.append

    assert fetching.fetch(RELEASES["ml-1m"], progress).read_bytes() == site.body
    assert fractions[-1] == 1
    assert local.fs.head(local.load_movielens("ml-1m").ratings) == "1\t10\t4\t900000000\n"
    assert site.requests == ["/ml-1m.zip"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"status": 404}, "answered 404"),
        ({"body": b"PK"}, "connection failed"),
        ({"body": b"login", "length": 5}, "checksum is wrong"),
    ],
)
def test_a_failed_download_explains_source_and_caches_nothing(site, local, fault, cause):
    vars(site).update(fault)
    with pytest.raises(DataError, match=f"(?s){cause}.*source="):
        local.load_movielens("ml-1m")
    assert [path for path in site.cache.rglob("*") if path.is_file()] == []
    assert local.fs.glob("movielens/*") == []
