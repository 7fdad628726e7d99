import random

import pytest

from workbench import JobError

HEAD = "import sys, itertools\nrows = [line.rstrip('\\n').split('\\t') for line in sys.stdin]\n"
GROUPS = HEAD + "groups = [(k, [r[1:] for r in g]) for k, g in itertools.groupby(rows, lambda r: r[0])]\n"
SCRIPTS = {
    "ratings": HEAD + "for r in rows: print(r[1], r[2], sep='\\t')",
    "skip_header": HEAD + "for r in rows[1:]: print(r[1], r[2], sep='\\t')",
    "mean": GROUPS + "for k, g in groups: print(k, sum(float(v[0]) for v in g) / len(g), sep='\\t')",
    "rounded": GROUPS + "for k, g in groups: print(f'{k}\\t{sum(float(v[0]) for v in g) / len(g):.2f}')",
    "total": GROUPS + "for k, g in groups: print(k, sum(float(v[0]) for v in g), sep='\\t')",
    "renamed": GROUPS + "for k, g in groups: print('m' + k, sum(float(v[0]) for v in g), sep='\\t')",
    "forgetful": GROUPS + "for k, g in groups[:-1]: print(k, len(g), sep='\\t')",
    "top": GROUPS + "for n, k in sorted((len(g), k) for k, g in groups)[-3:]: print(k, n, sep='\\t')",
    "steps": GROUPS + "for (a, _), (b, _) in zip(groups, groups[1:]): print(a, b, sep='\\t')",
    "popular": GROUPS + "for k, g in groups:\n  if len(g) > 10: print(k, len(g), sep='\\t')",
}


@pytest.fixture
def check(local, tmp_path):
    chance = random.Random(0)
    lines = (f"{user}\t{chance.randint(1, 20)}\t{chance.randint(1, 50) / 10}\n" for user in range(200))
    local.fs.write_bytes("/ratings", "".join(lines).encode())

    def stage(name):
        if name not in SCRIPTS:
            return name
        (tmp_path / f"{name}.py").write_text(SCRIPTS[name])
        return tmp_path / f"{name}.py"

    def run(mapper, reducer, combiner=None, **options):
        return local.check_job(
            stage(mapper), stage(reducer), combiner=stage(combiner), **{"input": "/ratings", **options}
        )

    return run


def ratings(line):
    _, movie, rating = line.split("\t")
    return int(movie), float(rating)


def mean(movie, values):
    return movie, sum(values) / len(values)


def total(key, values):
    return key, sum(values)


@pytest.mark.parametrize(
    ("stages", "options"),
    [
        (("ratings", "rounded"), {}),
        (("ratings", "total", "total"), {"reducers": 4}),
        (("ratings", "popular"), {}),
        (("ratings", "steps"), {"reducers": 1}),
        (("cut -f2,3", None), {"reducers": 0}),
        ((ratings, total, total), {}),
        ((ratings, "total", total), {}),
        ((lambda line: ("LongValueSum:" + line[0], 1), "aggregate"), {}),
    ],
)
def test_a_correct_job_is_not_flagged(check, stages, options):
    report = check(*stages, **options)
    assert report.problems == []
    assert report and report.ok and "sound" in str(report)


@pytest.mark.parametrize(
    ("stages", "kind", "size"),
    [
        (("ratings", "mean", "mean"), "combiner", 3),
        ((ratings, mean, mean), "combiner", 3),
        ((lambda line: (line[0], 1), total, lambda key, values: (key, len(values))), "combiner", 3),
        (("ratings", "total", "renamed"), "combiner keys", 1),
        (("ratings", "total", "sort -r"), "combiner keys", 2),
        (("ratings", "forgetful"), "last key", 2),
        (("ratings", "top"), "reducers", 5),
        (("skip_header", "total"), "splits", 3),
        ((lambda line: (line[0], random.SystemRandom().random()), None), "chance", 3),
    ],
)
def test_each_fault_is_found_once_with_a_small_example(check, stages, kind, size):
    report = check(*stages)
    assert not report
    assert [problem.kind for problem in report.problems] == [kind]
    given = next(iter(report.problems[0].example.values()))
    assert 0 < len(given) <= size
    assert given[0] in str(report)


def test_a_join_that_expects_the_title_first(local, check):
    local.fs.write_bytes("/movies", "".join(f"{movie}\tFilm {movie}\n" for movie in range(20, 0, -1)).encode())

    def tagged(line):
        fields = line.split("\t")
        return (fields[0], fields[1]) if len(fields) == 2 else (fields[1], float(fields[2]))

    def hopeful(movie, values):
        return next(values), sum(values)

    def careful(movie, values):
        (title,) = (value for value in values if isinstance(value, str))
        return title, sum(value for value in values if value != title)

    (problem,) = check(tagged, hopeful, input=["/movies", "/ratings"]).problems
    assert (problem.kind, len(problem.example["Pairs"])) == ("order", 2)
    assert check(tagged, careful, input=["/movies", "/ratings"], sample=10)


def test_a_larger_sample_is_taken_when_the_first_gives_nothing(local):
    local.fs.write_bytes("/in", b"a\n" * 6000)
    report = local.check_job("cat", lambda key, values: (key, len(values)) if len(values) > 5500 else None, input="/in")
    assert (report.ok, report.lines, report.notes) == (True, 6000, [])


def test_a_job_that_always_fails_raises(check):
    with pytest.raises(JobError, match="ZeroDivisionError"):
        check(ratings, lambda key, values: 1 / 0)


def test_any_profile_is_sampled_and_left_as_it_was(wb, root):
    wb.fs.write_bytes(f"{root}/in", b"1\t1\t1\n1\t1\t2\n1\t1\t6\n")
    assert wb.check_job(ratings, total, input=f"{root}/in", output=f"{root}/out")
    assert wb.fs.ls(root) == [f"{root}/in"]
