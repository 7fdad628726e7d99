"""The embedded back end against answers recorded from Hive 4.0.1."""

import pytest

from tests.hive.embedded.query import recording
from tests.hive.embedded.query.answers import REFUSED, REJECTED, agree, expression_answers, sample_tables
from workbench.hive.embedded.query.functions.catalog import FUNCTIONS
from workbench.hive.embedded.query.syntax.nodes import Call
from workbench.hive.embedded.query.syntax.queries import parse

CASES = recording.load()
ANSWERED = [case for case in CASES if case["hive"] != REJECTED and not case.get("refused")]


@pytest.fixture
def session(local, root):
    with sample_tables(local, root):
        yield local


def differences(cases, answers):
    pairs = zip(cases, answers, strict=True)
    return [(case, found) for case, found in pairs if not agree(found, case["hive"], case.get("query", ""))]


def test_expressions(session):
    cases = [case for case in ANSWERED if "expression" in case]
    assert differences(cases, expression_answers(session, [case["expression"] for case in cases])) == []


def test_queries(session):
    cases = [case for case in ANSWERED if "query" in case]
    assert differences(cases, [recording.answer(session, case) for case in cases]) == []


def test_what_hive_rejects_gets_no_answer(session):
    cases = [case for case in CASES if case["hive"] == REJECTED]
    assert [case for case in cases if recording.answer(session, case) not in (REJECTED, REFUSED)] == []


def test_what_only_hive_answers_is_refused(session):
    assert [case for case in CASES if case.get("refused") and recording.answer(session, case) != REFUSED] == []


def calls(tree):
    if isinstance(tree, Call):
        yield tree.name
    for branch in tree if isinstance(tree, tuple | list) else ():
        yield from calls(branch)


def test_every_function_has_a_recorded_answer():
    queries = (recording.statement(case).rpartition("; SELECT") for case in ANSWERED)
    called = {name for _, start, rest in queries for name in calls(parse(start[2:] + rest))}
    assert FUNCTIONS.keys() - called == set()


@pytest.mark.exhaustive
def test_the_cluster_still_gives_the_recorded_values(cluster, root):
    cases = [case for case in ANSWERED if "expression" in case]
    with sample_tables(cluster, root):
        assert differences(cases, expression_answers(cluster, [case["expression"] for case in cases])) == []
