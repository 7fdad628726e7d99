import multiprocessing
import os
import subprocess
import sys
import time

import psutil
import pytest

from workbench import JobError, UsageError, mapreduce


def words(line):
    for word in line.split():
        yield word, 1


def total(key, values):
    return key, sum(values)


NOTEBOOK = """
import dataclasses, multiprocessing, sys, workbench
multiprocessing.set_start_method(sys.argv[1])
RATE = 2

@dataclasses.dataclass(frozen=True)
class Parity:
    odd: bool
    def rate(self):
        return RATE

result = workbench.mapreduce(range(10), lambda n: (Parity(n % 2 == 1), n * RATE), lambda key, values: (key, values))
RATE = 3
print(result == {Parity(False): [0, 4, 8, 12, 16], Parity(True): [2, 6, 10, 14, 18]}, Parity(True).rate())
"""


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_notebooks_functions_and_classes_under_any_start_method(method):
    done = subprocess.run([sys.executable, "-", method], input=NOTEBOOK, capture_output=True, text=True)
    assert done.stdout == "True 3\n", done.stderr


def test_word_count():
    lines = (line for line in ["a b", "b c", "", "b"] * 50)
    assert mapreduce(lines, words, total, combiner=total, processes=2) == {"a": 50, "b": 150, "c": 50}
    assert mapreduce([], words, total) == {}


def test_equal_keys_meet_and_the_work_is_done_elsewhere():
    result = mapreduce([1, 1.0, True, "1"], lambda key: (key, os.getpid()), lambda key, pids: (key, pids))
    assert {key: len(pids) for key, pids in result.items()} == {1: 3, "1": 1}
    assert os.getpid() not in result[1]


@pytest.mark.parametrize(
    ("mapper", "reducer", "message"),
    [
        (lambda n: (n, 1 / (n - 2)), total, r"(?s)1 / \(n - 2\).*ZeroDivisionError.*record 2"),
        (lambda n: (n, n), lambda key, values: ("all", 1), "key 'all' twice"),
        (lambda n: ([n], n), total, "Use a tuple"),
        (lambda n: os._exit(1), total, "worker process died"),
    ],
)
def test_failures(mapper, reducer, message):
    with pytest.raises(JobError, match=message):
        mapreduce(range(4), mapper, reducer)


def test_a_failure_ends_the_other_workers():
    before = set(multiprocessing.active_children())
    with pytest.raises(JobError, match="ZeroDivisionError"):
        mapreduce([3600, 0], lambda seconds: (time.sleep(seconds), 1 / seconds), total, processes=2)
    assert set(multiprocessing.active_children()) == before


def test_workers_end_when_their_parent_is_killed():
    mapper = "lambda _: (print(os.getpid(), flush=True), time.sleep(3600))"
    code = f"import os, time, workbench; workbench.mapreduce([1], {mapper}, max)"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        assert psutil.pid_exists(int(parent.stdout.readline()))
        parent.kill()
        assert parent.stdout.read() == b""


def test_wrong_arguments():
    with pytest.raises(UsageError, match=r"mapper\(item\)"):
        mapreduce([1], total, total)
    with pytest.raises(UsageError, match="processes"):
        mapreduce([1], words, total, processes=0)
