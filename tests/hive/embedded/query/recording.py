"""Hive's answers to expressions over the sample table `v`, and to whole queries.

    python -m tests.hive.embedded.query.recording

asks the running cluster about each case that has no `hive` entry yet. A case marked `refused` is one that Hive answers
and the embedded back end leaves to it.
"""

import json
from pathlib import Path

import workbench
from tests.hive.embedded.query.answers import expression_answers, query_answer, sample_tables

FILE = Path(__file__).parents[3] / "conformance" / "hive_queries.jsonl"


def load():
    return [json.loads(line) for line in FILE.read_text(encoding="utf-8").splitlines()]


def statement(case):
    return case.get("query") or f"SELECT {case['expression']} FROM v"


def answer(session, case):
    if "query" in case:
        return query_answer(session, case["query"])
    return expression_answers(session, [case["expression"]])[0]


if __name__ == "__main__":
    with workbench.connect("cluster") as cluster, sample_tables(cluster, "/tmp/recording"):
        cases = [case if "hive" in case else {**case, "hive": answer(cluster, case)} for case in load()]
    FILE.write_text("".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases), encoding="utf-8")
