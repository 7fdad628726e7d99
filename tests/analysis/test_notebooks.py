"""Every shipped report against pandas. Both back ends meet the same expected tables, and so each other's."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from tests.analysis import expected
from tests.analysis.releases import read_release
from tests.reporting.drafts import run_record
from workbench import markup
from workbench.reporting.notebooks import find_notebook, shipped_notebooks
from workbench.reporting.run import Run, run_all

NOTEBOOKS = list(shipped_notebooks())
REPORTS = [name for name in NOTEBOOKS if not find_notebook(name).interactive]
FOLDERS = {"ml-100k": "ml-100k", "ml-latest-small": "ml-latest-small", "ml-1m": "ml-1m-excerpt"}
ROUTINE_ON_REAL_RELEASES = {"top_movies ml-100k", "top_movies ml-latest-small"}
ROUTINE_WHEN_EMBEDDED = {"audiences ml-100k", "trends ml-100k", "genres ml-latest-small"}


def cases():
    for profile in ("local", "cluster"):
        routine = ROUTINE_ON_REAL_RELEASES | (ROUTINE_WHEN_EMBEDDED if profile == "local" else set())
        for name in REPORTS:
            for dataset in ("ml-sample", *FOLDERS):
                marks = [pytest.mark.cluster] * (profile == "cluster")
                marks += [pytest.mark.exhaustive] * (dataset != "ml-sample" and f"{name} {dataset}" not in routine)
                yield pytest.param(profile, name, dataset, marks=marks)


@pytest.fixture
def report(tmp_path):
    def run(name, **values):
        notebook, outcomes = find_notebook(name), []
        values = notebook.checked({key: str(value) for key, value in values.items()})
        run_all([Run(notebook=notebook, values=values, folder=tmp_path / name, cwd=tmp_path)], 1, outcomes.append)
        assert not outcomes[0].error, outcomes[0].error
        cells = json.loads((tmp_path / name / "notebook.ipynb").read_text())["cells"]
        assert not [out for cell in cells for out in cell.get("outputs", []) if out.get("name") == "stderr"]
        return tmp_path / name

    return run


def assert_tables(folder, tables):
    assert {path.stem for path in folder.glob("*.parquet")} == {path.stem for path in folder.glob("*.csv")} == {*tables}
    for name, table in tables.items():
        saved = pd.read_parquet(folder / f"{name}.parquet")
        assert len(table), name
        pd.testing.assert_frame_equal(saved, table.reset_index(drop=True), check_dtype=False, rtol=1e-9, obj=name)


@pytest.mark.parametrize(("profile", "name", "dataset"), list(cases()))
def test_saved_tables_equal_pandas(request, report, profile, name, dataset):
    request.getfixturevalue(profile)
    source = request.getfixturevalue("shared_data") / FOLDERS[dataset] if dataset in FOLDERS else None
    folder = report(name, dataset=dataset, source=source)

    data = read_release(dataset, source)
    assert_tables(folder, getattr(expected, name)(data))
    record = run_record(folder)
    assert (record["profile"], record["data"][0]["rows"]["ratings"]) == (profile, len(data.ratings))
    assert record["jobs"] and record["headline"]
    assert "data:image/png" in (folder / "index.html").read_text()
    if (name, dataset) == ("top_movies", "ml-sample"):
        assert record["headline"] == "The Godfather has the highest mean rating: 4.4875 stars from 200 ratings."


@pytest.mark.parametrize(
    "profile", ["local", pytest.param("cluster", marks=[pytest.mark.cluster, pytest.mark.exhaustive])]
)
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("top_movies", {"genre": "sci-fi", "released_from": 1990, "rated_to": 2005, "min_ratings": 20, "top_n": 4}),
        ("similar_movies", {"title": "Toy Story", "max_per_user": 150}),
        ("word_count", {"ignore": "the,of", "min_length": 2}),
    ],
)
def test_parameters_change_the_answer(request, report, root, profile, name, values):
    wb, table = request.getfixturevalue(profile), root.replace("/", "_").lstrip("_")
    tables = getattr(expected, name)(read_release("ml-sample", None), **values)

    assert_tables(report(name, publish_as=table, **values), tables)
    assert sorted(wb.sql(f"SELECT * FROM {table}").iloc[:, 0]) == sorted(next(iter(tables.values())).iloc[:, 0])


@pytest.mark.parametrize(
    ("name", "values", "headline"),
    [
        ("top_movies", {"genre": "<it's> ${x}"}, "No rated film passes the filters."),
        *(
            pytest.param(*case, marks=pytest.mark.exhaustive)
            for case in [
                ("top_movies", {"min_ratings": 10**6}, "No film has at least 1,000,000 ratings."),
                ("top_movies", {"rated_from": 2100}, "No rated film passes the filters."),
                ("genres", {"min_ratings": 10**6}, "No genre has at least 1,000,000 ratings."),
                ("trends", {"min_ratings": 10**6}, "The busiest year was 2000"),
                ("audiences", {"min_ratings": 10**6}, "The most active 10% of raters"),
                ("similar_movies", {"min_common": 10**6}, "No neighbour of Forrest Gump"),
                ("word_count", {"min_length": 500}, "There are no words to rank"),
            ]
        ),
    ],
)
def test_an_empty_result_is_said_in_words(report, name, values, headline):
    assert run_record(report(name, **values))["headline"].startswith(headline)


@pytest.mark.exhaustive
@pytest.mark.parametrize("rows", [1, 30, 5000])
@pytest.mark.parametrize("name", REPORTS)
def test_tiny_synthetic_data_is_reported_and_labelled(report, name, rows):
    folder = report(name, dataset="synthetic", rows=rows)
    assert "nan" not in run_record(folder)["headline"].lower()
    assert "Synthetic data" in (folder / "index.html").read_text()


def test_word_count_reads_any_text_file(report, tmp_path):
    (tmp_path / "my *notes.txt").write_text("Café\tCAFE\u0301, l’été\r\n\r\n=café हिन्दी L'été", encoding="utf-16")
    saved = pd.read_parquet(report("word_count", text_file="my *notes.txt", encoding="utf-16") / "top_words.parquet")
    assert list(zip(saved.word, saved.occurrences, strict=True)) == [("café", 3), ("l'été", 2), ("हिन्दी", 1)]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.exhaustive] * (name not in ("top_movies", "explore")))
        for name in NOTEBOOKS
    ],
)
def test_plain_papermill_runs_it(name, tmp_path):
    parameters = ["-p", "dataset", "synthetic", "-p", "rows", "20000", "-p", "source", "None"]
    command = [sys.executable, "-m", "papermill", shipped_notebooks()[name], "out.ipynb", *parameters]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "unknown parameter" not in done.stderr, done.stderr
    assert "image/png" in (text := (tmp_path / "out.ipynb").read_text()) or "Synthetic Film 1" in text
    assert [path.name for path in tmp_path.iterdir()] == ["out.ipynb"]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_is_stored_without_outputs_and_explains_its_parameters(name):
    notebook = find_notebook(name)
    assert not any(cell.get("outputs") for cell in json.loads(notebook.text)["cells"])
    assert notebook.title.endswith("?") and all(parameter.help for parameter in notebook.parameters.values())


def test_the_controls_of_explore_run_live_queries(wb):
    cells = json.loads(find_notebook("explore").text)["cells"]
    namespace = {}
    exec("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"), namespace)
    with namespace["wb"]:
        controls, table = namespace["controls"], namespace["table"]
        controls["genre"].value = "Animation"
        best = expected.top_movies(read_release("ml-sample", None), min_ratings=50, genre="Animation")["top_movies"]
        assert table.value.index(markup.text(best.title.iloc[0])) < table.value.index("Toy Story")
        assert namespace["chart"].value[:4] == b"\x89PNG"
        controls["words"].value = "100% o'clock"
        assert table.value == "No film passes these filters."
