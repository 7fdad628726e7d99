"""Ask the running cluster for each check's answer, and write it into the recording.

    python -m tests.hive.record hive_tables.json [SUITE]...

To add a check, give a step an `id`, its `sql` and `ordered`, and run this.
"""

import json
import sys

import workbench
from tests.hive import conformance


def record(suite):
    with workbench.connect("cluster") as wb:
        steps, unique_name = conformance.prepare(wb, suite)
        for original, step in zip(suite["steps"], steps, strict=True):
            if "id" not in step:
                wb.sql(step["sql"])
                continue
            found = json.dumps(conformance.answer(wb, step["sql"]))
            found = found.replace(f"/conf/{unique_name}", f"/conf/{suite['name']}")
            found = json.loads(found.replace(unique_name, f"conf_{suite['name']}"))
            for key in ("columns", "types", "rows", "error"):
                original.pop(key, None)
            original |= {"error": found["error"][:120]} if "error" in found else found


def save(file, suites):
    """A step to a line."""

    def spelled(suite):
        steps = ",\n".join(f"  {json.dumps(step)}" for step in suite["steps"])
        return f'{{"name": "{suite["name"]}",\n "files": {json.dumps(suite["files"])},\n "steps": [\n{steps}]}}'

    (conformance.RECORDINGS / file).write_text("[\n" + ",\n".join(map(spelled, suites.values())) + "\n]\n")


if __name__ == "__main__":
    file, *names = sys.argv[1:]
    recording = conformance.load(file)
    for name in names or recording:
        record(recording[name])
        save(file, recording)
