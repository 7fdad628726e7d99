import dataclasses
import datetime
import functools
import subprocess
import sys
import threading
from collections import Counter, deque, namedtuple
from decimal import Decimal

import numpy as np
import pytest

import workbench
from workbench import JobError, UsageError

Point = namedtuple("Point", "x y")
RATINGS = "1\t10\t4\n2\t10\t5\n1\t9\t3\n3\t10\t3\n2\t9\t1\nbad\n"


def written(wb, path, text):
    wb.fs.write_bytes(path, text.encode())
    return path


def rows(wb, job):
    return b"".join(wb.fs.lines(job)).decode().splitlines()


def words(line):
    for word in line.split():
        yield word, 1


def total(key, values):
    yield key, sum(values)


def as_they_came(key, values):
    return repr(key), repr(sorted(values, key=repr))


def test_combiner_counters_side_files_and_chaining(wb, root, tmp_path):
    (tmp_path / "titles.txt").write_text("9 Alien\n10 Brazil\n")

    @functools.cache
    def titles():
        with open("titles.txt") as file:
            return {int(movie): title for movie, title in map(str.split, file)}

    def mapper(line):
        print("debugging", line, end="", flush=True)
        fields = line.split("\t")
        if len(fields) == 3:
            yield int(fields[1]), (float(fields[2]), 1)
        else:
            workbench.count("ratings", "bad")

    def combiner(movie, parts):
        return movie, tuple(map(sum, zip(*parts, strict=True)))

    def reducer(movie, parts):
        _, (stars, count) = combiner(movie, parts)
        print("reporter:counter:ratings,films,1", file=sys.stderr)
        return (movie, titles()[movie]), (stars / count, count, None)

    source = written(wb, f"{root}/in", RATINGS)
    job = wb.stream(mapper, reducer, combiner=combiner, input=source, files=[tmp_path / "titles.txt"], mappers=1)
    assert rows(wb, job) == ["10\tBrazil\t4.0\t3\t\\N", "9\tAlien\t2.0\t2\t\\N"]
    assert job.counters["ratings"] == {"bad": 1, "films": 2}
    records = job.counters["org.apache.hadoop.mapreduce.TaskCounter"]
    names = ["MAP_OUTPUT_RECORDS", "COMBINE_INPUT_RECORDS", "COMBINE_OUTPUT_RECORDS", "REDUCE_INPUT_RECORDS"]
    assert [records[name] for name in names] == [5, 5, 2, 2]

    chained = wb.stream(lambda line: ((line.count("\t"), line.split("\t")[1]), None), "cat", input=job, reducers=1)
    assert rows(wb, chained) == ["4\tAlien\t\\N", "4\tBrazil\t\\N"]


def test_keys_equal_in_python_meet_and_values_keep_their_types(wb, root):
    @dataclasses.dataclass(frozen=True)
    class Film:
        title: str

    groups = [
        [1, 1.0, True, np.int64(1), Decimal(1)],
        ["1", np.str_("1")],
        [(1, "a"), (1.0, "a"), Point(1, "a")],
        ["tab\there é"],
        [None],
        ["\\N"],
        [datetime.date(2020, 1, 2)],
        [Film("Alien"), Film("Alien")],
        [frozenset("abc"), frozenset("cba")],
    ]
    value = ({1: [2.5]}, np.float32(0.5), Point(1, 2), Film("Up"), b"\xff", "a\nb", None)

    def mapper(line):
        for group in groups:
            yield group[int(line) % len(group)], value

    def reducer(key, values):
        assert all(list(map(type, one)) == list(map(type, value)) and one == value for one in values)
        return next(
            number for number, group in enumerate(groups) if type(key) in map(type, group) and key == group[0]
        ), len(values)

    source = written(wb, f"{root}/in", "".join(f"{number}\n" for number in range(10)))
    job = wb.stream(mapper, reducer, input=source, reducers=2)
    assert sorted(rows(wb, job)) == [f"{number}\t10" for number in range(len(groups))]


def test_a_failure_names_the_record_and_shows_the_line_of_code(wb, root):
    def mapper(line):
        _, movie, rating = line.split("\t")
        return movie, rating

    with pytest.raises(JobError) as caught:
        wb.stream(mapper, total, input=written(wb, f"{root}/ratings.tsv", RATINGS), mappers=1)
    message = str(caught.value)
    for part in ["record 'bad'", '_, movie, rating = line.split("\\t")', "ValueError: not enough", "ratings.tsv"]:
        assert part in message
    assert "stages/task" not in message


def test_secondary_sort_by_the_columns_of_a_tuple_key(wb, root):
    seen = []

    def reducer(key, values):
        seen.append(key[1])
        return key[0], seen[-1]

    source = written(wb, f"{root}/in", "a 10\nb 2\na 9\na 100\nb 11\n")
    conf = {
        "mapreduce.partition.keypartitioner.options": "-k1,1",
        "mapreduce.job.output.key.comparator.class": "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator",
        "mapreduce.partition.keycomparator.options": "-k1,1 -k2,2nr",
    }
    job = wb.stream(
        lambda line: ((line[0], int(line[2:])), None),
        reducer,
        input=source,
        reducers=2,
        conf=conf,
        partitioner="org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner",
    )
    assert rows(wb, job) == ["b\t11", "b\t2", "a\t100", "a\t10", "a\t9"]


SUM = """sh -c "awk '{s[$1] += $2} END {for (k in s) print k, s[k]}' 'OFS=\\t' | LC_ALL=C sort" """
WORDS = "awk '{for (i = 1; i <= NF; i++) print $i \"\\t\" 1}'"


def text_total(key, values):
    return key, sum(map(int, values))


@pytest.mark.parametrize("mapper", [words, WORDS], ids=["function", "script"])
@pytest.mark.parametrize("combiner", [None, text_total, SUM], ids=["none", "function", "script"])
@pytest.mark.parametrize("reducer", [text_total, SUM], ids=["function", "script"])
def test_functions_and_scripts_mix(local, mapper, combiner, reducer):
    source = written(local, "/in", "a b é a\nb a 100%\n" * 3)
    job = local.stream(mapper, reducer, combiner=combiner, input=source, reducers=2)
    assert sorted(rows(local, job)) == ["100%\t3", "a\t9", "b\t6", "é\t3"]


def test_without_a_reducer(local):
    source = written(local, "/in", "b a b\n")
    assert rows(local, local.stream(words, input=source)) == ["a\t1", "b\t1", "b\t1"]
    assert rows(local, local.stream(words, total, combiner=total, input=source, reducers=0)) == ["b\t1", "a\t1", "b\t1"]


def test_a_key_of_several_fields_from_a_script_is_a_tuple(local):
    source = written(local, "/in", "a\tx\t1\t2\na\ty\t3\na\tx\t4\n")
    job = local.stream("cat", as_they_came, input=source, conf={"stream.num.map.output.key.fields": 2})
    assert rows(local, job) == ["('a', 'x')\t['1\\t2', '4']", "('a', 'y')\t['3']"]


def test_how_values_are_spelled(local):
    value = (None, float("nan"), np.float64(0.5), np.int8(3), True, float("inf"), [1, "é"], {2: {3}}, ("a", (1,)), b"x")
    job = local.stream(lambda line: (line, value), input=written(local, "/in", "k\n"), reducers=0)
    assert rows(local, job) == ['k\t\\N\t\\N\t0.5\t3\tTrue\tInfinity\t[1, "é"]\t{"2": [3]}\ta\t1\tx']


def test_no_collection_is_written_as_its_repr(local):
    def mapper(line):
        import pandas as pd

        return line, ({"a": 1}.keys(), {"a": 1}.items(), deque([1]), pd.DataFrame({"a": range(100)}))

    job = local.stream(mapper, input=written(local, "/in", "k\n"), reducers=0, mappers=1)
    assert rows(local, job) == [f'k\t["a"]\t[["a", 1]]\t[1]\t{{"a": {list(range(100))}}}']


def test_bytes_outside_utf8_pass_through(local):
    local.fs.write_bytes("/in", b"caf\xe9 caf\xe9\n")
    assert b"".join(local.fs.lines(local.stream(words, total, input="/in"))) == b"caf\xe9\t2\n"


def test_a_value_is_taken_as_it_was_when_yielded(local):
    def mapper(line):
        tally = Counter()
        for word in line.split():
            tally[word] += 1
            yield word, tally

    def merge(key, tallies):
        first = next(tallies)
        for other in tallies:
            first.update(other)
        return key, first

    job = local.stream(mapper, merge, combiner=merge, input=written(local, "/in", "a b a\n"))
    assert rows(local, job) == ['a\t{"a": 3, "b": 1}', 'b\t{"a": 1, "b": 1}']


def test_so_is_an_object_of_a_plain_class(local):
    class Tally:
        count = 0

    def mapper(line):
        tally = Tally()
        for word in line.split():
            tally.count += 1
            yield word, (tally,)

    def reducer(word, values):
        return word, sum(tally.count for (tally,) in values)

    assert rows(local, local.stream(mapper, reducer, input=written(local, "/in", "a b a\n"))) == ["a\t4", "b\t2"]
    assert workbench.mapreduce(["a b a"], mapper, reducer) == {"a": 4, "b": 2}


@pytest.mark.parametrize(
    ("mapper", "reducer", "message"),
    [
        (lambda line: line, total, r"(?s)must yield \(key, value\) pairs.*record 'ab'"),
        (lambda line: (1, 2, 3), total, r"gave \(1, 2, 3\)"),
        (lambda line: (line.replace("c", "\t"), 1), None, r"(?s)neither a tab nor a line break.*record 'cd'"),
        (words, lambda key, values: (key, "x\ny"), r"(?s)line break.*pair \('ab', 'x\\ny'\)"),
        (words, lambda key, values: sum(values), r"(?s)gave 1\..*key 'ab' with the values \[1\]"),
        (words, lambda key, values: (next(values), next(values)), "StopIteration"),
        (words, lambda key, values: (key, map(str, values)), r"Put list\(\.\.\.\) around it"),
        (lambda line: (object(), 1), total, "cannot be a key"),
        (lambda line: sys.exit(0), total, "SystemExit"),
    ],
)
def test_misuse_in_a_task(local, mapper, reducer, message):
    with pytest.raises(JobError, match=message):
        local.stream(mapper, reducer, input=written(local, "/in", "ab\ncd\n"), mappers=1)


def test_what_cannot_be_a_stage_is_refused_before_the_job(local):
    source, lock = written(local, "/in", "a\n"), threading.Lock()
    with pytest.raises(UsageError, match=r"mapper\(line\), but this one is total\(key, values\)"):
        local.stream(total, total, input=source)
    with pytest.raises(UsageError, match=r"reducer\(key, values\)"):
        local.stream(words, words, input=source)
    with pytest.raises(UsageError, match="lock"):
        local.stream(lambda line: (line, lock.locked()), input=source)
    with pytest.raises(UsageError, match="only this session"):
        local.stream(lambda line: (line, local.fs.exists(line)), input=source)


def test_another_python_version_is_refused_before_unpickling(local, tmp_path):
    older = tmp_path / "python3.8"
    pretend = (
        "import runpy, sys; sys.version_info = (3, 8); del sys.argv[0]; runpy.run_path(sys.argv[0], None, '__main__')"
    )
    older.write_text(f'#!/bin/sh\nexec {sys.executable} -c "{pretend}" "$@"\n')
    older.chmod(0o755)
    with pytest.raises(JobError, match=r"made for Python 3\.\d+, but its tasks run Python 3\.8"):
        local.stream(words, total, input=written(local, "/in", "a\n"), python=str(older))


def test_nodes_need_no_packages_and_local_modules_travel(local, tmp_path):
    bare = tmp_path / "python3"
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -I -S "$@"\n')
    bare.chmod(0o755)
    files = {
        "settings.py": "FACTOR = 1\ndef scaled(n): return n * FACTOR\n",
        "locked.py": "import threading\nLOCK = threading.Lock()\ndef mapper(line):\n  with LOCK: return line, 1\n",
        "text/__init__.py": "",
        "text/case.py": "from .marks import END\ndef shout(word): return word.upper() + END\n",
        "text/marks.py": "END = '!'\n",
        "main.py": f"""
import workbench, settings, locked
settings.FACTOR = 7
def mapper(line):
    from text import case
    workbench.count("lines", "read")
    return case.shout(line), settings.scaled(2)
with workbench.connect() as wb:
    for function in mapper, locked.mapper:
        print(wb.stream(function, lambda key, values: (key, sum(values)), input="/in", python="{bare}").head())
""",
    }
    (tmp_path / "text").mkdir()
    for name, source in files.items():
        (tmp_path / name).write_text(source)
    written(local, "/in", "a\n")
    printed = subprocess.run([sys.executable, tmp_path / "main.py"], check=True, stdout=subprocess.PIPE, text=True)
    assert printed.stdout == "['A!\\t14']\n['a\\t1']\n"
