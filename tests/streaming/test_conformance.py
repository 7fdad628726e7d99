"""Command lines whose results were recorded from Hadoop, run through `workbench stream` on both back ends."""

import base64
import hashlib
import json
import posixpath
from pathlib import Path

import pytest

from workbench.storage import codecs

RECORDED = Path(__file__).parent.parent / "conformance"
CASES = [case for path in sorted(RECORDED.glob("streaming*.json")) for case in json.loads(path.read_text())]

# Beside the slips that we forgive, these tell most about what we add to Hadoop: quoting, shipping and exit statuses.
USUAL_ON_CLUSTER = {
    "archive-zip-alias",
    "cmdenv-and-properties",
    "command-quoting",
    "input-missing",
    "side-file-hdfs",
}


def runs():
    for case in CASES:
        yield pytest.param("local", case, id=f"local-{case['id']}")
        usual = case.get("stock_hadoop_fails") or case["id"] in USUAL_ON_CLUSTER
        marks = [pytest.mark.cluster] if usual else [pytest.mark.cluster, pytest.mark.exhaustive]
        yield pytest.param("cluster", case, id=f"cluster-{case['id']}", marks=marks)


def contents(entry, request):
    if "shared" in entry:
        return (request.getfixturevalue("shared_data") / entry["shared"].removeprefix("data/")).read_bytes()
    return entry["text"].encode() if "text" in entry else base64.b64decode(entry["base64"])


def read_output(fs, directory):
    files = {}
    for path in fs.ls(directory):
        with fs.open(path) as raw:
            files[posixpath.basename(path)] = codecs.decompressed(raw, path).read()
    return files


@pytest.mark.parametrize(("profile", "case"), list(runs()))
def test_recorded_case(profile, case, request, cli, tmp_path, root):
    fs = request.getfixturevalue(profile).fs

    def moved(text):
        return text.replace("/sconf/", f"{root}/")

    for name, entry in case["local"].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(contents(entry, request))
    for path, entry in case["inputs"].items():
        fs.write_bytes(moved(path), contents(entry, request))

    done = cli("stream", *map(moved, case["args"]), status=case["exit"])

    if case["expect"] == {"fails": True}:
        assert not fs.exists(moved(case["output"]))
        assert done.stderr.startswith("workbench: ")
        return
    files = read_output(fs, moved(case["output"]))
    if case["compare"] == "lines":
        files = {"*": b"".join(sorted(line for data in files.values() for line in data.splitlines(keepends=True)))}
    assert files.keys() == case["expect"].keys()
    for name, entry in case["expect"].items():
        if "sha256" in entry:
            assert hashlib.sha256(files[name]).hexdigest() == entry["sha256"], name
        else:
            assert files[name] == contents(entry, request), name
    for group, counters in case.get("counters", {}).items():
        assert (
            f"\t{group}\n" + "".join(f"\t\t{name}={value}\n" for name, value in sorted(counters.items())) in done.stderr
        )
