"""Statements about tables, each with the answer or the rejection that Hive 4.0.1 gave."""

import pytest

from tests.hive import conformance

SUITES = conformance.load("hive_tables.json")


@pytest.mark.parametrize("name", SUITES)
def test_embedded_gives_hives_answer(local, name):
    outcome = conformance.run(local, SUITES[name])
    assert (outcome.wrong, outcome.refused) == ({}, {})


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", SUITES)
def test_cluster_still_gives_the_recorded_answer(cluster, name):
    assert conformance.run(cluster, SUITES[name]).wrong == {}
