"""Runs suites of statements whose answers were recorded from Hive 4.0.1.

A suite has `files` to write and `steps` to run in order, in a database of its own. A step with an `id` is a check: it
has `columns`, `types` and `rows` (in any order unless `ordered`), or else an `error`, of which only the fact counts.
"""

import base64
import json
import math
import uuid
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

import pandas as pd

from workbench.errors import QueryError, UnsupportedError
from workbench.hive.results import to_frame

RECORDINGS = Path(__file__).parent.parent / "conformance"


@dataclass
class Outcome:
    checks: int = 0
    refused: dict = field(default_factory=dict)
    wrong: dict = field(default_factory=dict)


def load(name):
    return {suite["name"]: suite for suite in json.loads((RECORDINGS / name).read_text())}


def needs_shared_data(suite):
    return any("shared" in content for content in suite["files"].values())


def prepare(wb, suite, shared_data=None):
    """Write the files and enter the database, under names that no other run uses. Returns the steps, and that name."""
    name = f"conf_{suite['name']}_{uuid.uuid4().hex[:8]}"
    text = json.dumps(suite).replace(f"conf_{suite['name']}", name).replace(f"/conf/{suite['name']}", f"/conf/{name}")
    suite = json.loads(text)
    for path, content in suite["files"].items():
        if "shared" in content:
            wb.fs.put(shared_data / content["shared"].removeprefix("data/"), path)
        else:
            data = content["text"].encode() if "text" in content else base64.b64decode(content["base64"])
            wb.fs.write_bytes(path, data)
    wb.sql(f"CREATE DATABASE {name}; USE {name}")
    return suite["steps"], name


def run(wb, suite, shared_data=None):
    outcome = Outcome()
    for step in prepare(wb, suite, shared_data)[0]:
        if "id" not in step:
            wb.sql(step["sql"])
            continue
        outcome.checks += 1
        try:
            found = answer(wb, step["sql"])
        except UnsupportedError as refusal:
            outcome.refused[step["id"]] = str(refusal)
        else:
            if not agrees(found, step):
                outcome.wrong[step["id"]] = {"expected": step, "found": found}
    return outcome


def answer(wb, sql):
    """What `wb.sql` gives, with Hive's types beside it, in the form of a recording."""
    try:
        result = wb.hive.execute(sql)
    except QueryError as error:
        return {"error": str(error).partition("\n")[0]}
    if result is None:
        return {"columns": [], "types": [], "rows": []}
    frame, types = to_frame(result), [column.type.kind for column in result.columns]
    rows = [list(map(_recorded, row, types)) for row in frame.astype(object).itertuples(index=False)]
    return {"columns": list(frame.columns), "types": types, "rows": rows}


def agrees(found, expected):
    if "error" in found or "error" in expected:
        return "error" in found and "error" in expected
    if (found["columns"], found["types"]) != (expected["columns"], expected["types"]):
        return False
    ours, theirs = ([list(map(_comparable, row, found["types"])) for row in side["rows"]] for side in (found, expected))
    if not expected["ordered"]:
        ours, theirs = sorted(ours, key=_order), sorted(theirs, key=_order)
    return _same(ours, theirs)


def _recorded(value, kind):
    if not isinstance(value, list | dict) and pd.isna(value):
        return None
    if kind == "DATE":
        return value.date().isoformat()
    if kind == "TIMESTAMP":
        return str(value).rstrip("0") if "." in str(value) else str(value)
    if kind == "BINARY":
        return value.hex()
    if kind == "DECIMAL":
        return str(value)
    return json.loads(json.dumps(value, default=float), parse_constant=str)


def _comparable(value, kind):
    if value == "NaN" and kind in ("FLOAT", "DOUBLE"):
        return None  # A float64 column has no other way to say NULL.
    return Decimal(value).normalize() if kind == "DECIMAL" and value is not None else value


def _order(value):
    if isinstance(value, list):
        return str([_order(item) for item in value])
    return (
        f"{value:.6g}" if isinstance(value, float) else str(sorted(value.items()) if isinstance(value, dict) else value)
    )


def _same(ours, theirs):
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(_same, ours, theirs))
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(_same(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-9)
    return ours == theirs
