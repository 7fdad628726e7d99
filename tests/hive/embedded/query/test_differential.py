"""Random expressions and queries give the same answers on both back ends."""

from random import Random

import pytest

import workbench
from tests.hive.embedded.query import generator
from tests.hive.embedded.query.answers import REFUSED, agree, expression_answers, query_answer, sample_tables

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, 8))]


@pytest.fixture
def sessions(home, cluster, root, monkeypatch):
    monkeypatch.setenv("WORKBENCH_HOME", str(home))
    with workbench.connect("local") as local, sample_tables(local, root), sample_tables(cluster, root):
        yield local, cluster


def check(cases, ours, hives):
    answered = [row for row in zip(cases, ours, hives, strict=True) if row[1] != REFUSED]
    assert [row for row in answered if not agree(row[1], row[2], row[0])] == []
    assert len(answered) >= 0.97 * len(cases)


@pytest.mark.parametrize("seed", SEEDS)
def test_expressions(sessions, seed):
    random = Random(seed)
    cases = [generator.expression(random) for _ in range(300)]
    check(cases, *(expression_answers(session, cases) for session in sessions))


@pytest.mark.parametrize("seed", SEEDS)
def test_queries(sessions, seed):
    random = Random(seed)
    cases = [generator.query(random) for _ in range(15)]
    check(cases, *([query_answer(session, case) for case in cases] for session in sessions))


def test_a_left_join_tested_for_null_keeps_its_rows(sessions):
    """Left to itself, Hive makes anti joins of these."""
    expected = {
        "SELECT dname FROM dept d LEFT JOIN emp e ON e.deptno = d.deptno WHERE e.mgr IS NULL": ["Books", "Yard"],
        "SELECT dname FROM dept d WHERE NOT EXISTS (SELECT 1 FROM emp e WHERE e.deptno = d.deptno "
        "AND d.loc = 'Oslo')": ["Labs", "Yard"],
    }
    for session in sessions:
        assert {query: sorted(session.sql(query)["dname"]) for query in expected} == expected
