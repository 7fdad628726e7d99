import pytest

from tests.hive import conformance

SUITES = conformance.load("hive.json")
REFUSED = {"text/date-cells"}
"""The checks that the embedded back end may refuse. This one holds nanoseconds."""


def run(request, wb, name):
    suite = SUITES[name]
    shared_data = request.getfixturevalue("shared_data") if conformance.needs_shared_data(suite) else None
    return conformance.run(wb, suite, shared_data)


@pytest.mark.parametrize("name", SUITES)
def test_embedded_gives_hives_answer(request, local, name):
    outcome = run(request, local, name)
    assert outcome.wrong == {}
    assert {check: reason for check, reason in outcome.refused.items() if check not in REFUSED} == {}


def test_at_most_three_percent_may_be_refused():
    checks = [step for suite in SUITES.values() for step in suite["steps"] if "id" in step]
    assert len(REFUSED) <= 0.03 * len(checks)


@pytest.mark.parametrize(
    "name", [name if name == "hivebugs" else pytest.param(name, marks=pytest.mark.exhaustive) for name in SUITES]
)
def test_cluster_gives_the_recorded_answer(request, cluster, name):
    outcome = run(request, cluster, name)
    assert (outcome.wrong, outcome.refused) == ({}, {})
