import re

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from workbench.shipped import copy_notebooks, notebooks_dir
from workbench.workshop.exercises import CHECKS

LESSONS = sorted(path.name for path in (notebooks_dir() / "workshop").glob("*.ipynb"))

# A typical mistake as an edit of the solution, and what the check must say about it.
MISTAKES = {
    "0.1": [('blocks": "DataNode"', 'blocks": "NameNode"', "only keeps the index")],
    "1.1": [('genres.split("|")', "[genres]", "Split it"), ("yield genre", "return genre", "gave \\['Horror'\\]")],
    "1.2": [("max(stars) - min(stars)", "stars[-1] - stars[0]", "no order")],
    "2.1": [('"workshop/mine/favourites.txt"', '"workshop/favourites.txt"', "should be at")],
    "2.2": [("math.ceil", "int", "rest needs a block"),
            ("math.ceil(size / block_size)", "size // block_size + 1", "exactly two")],
    "3.1": [('f"{user}\\t{stars}"', "user, stars", "at a tab"), ("{user}", "{film}", "still the film")],
    "3.2": [("\nif current is not None:", "\nif False:", "last key"), ("key, 0", "key, count", "from zero")],
    "4.1": [("0.5 <= stars <= 5", "stars <= 5", "0 got through"), ("0.5 <= stars <= 5", "star < 5", "NameError")],
    "4.2": [("sum(counts)", "len(counts)", "counts the pairs"),
            ("), sum(counts))", ") / sum(counts))", "total, count")],
    "5.1": [("float(stars) == 5", 'stars == "5"', "compare numbers")],
    "5.2": [('.groupby("user_id", as_index=False)["rating"].max()', '.nlargest(1, "rating")', "many keys")],
    "6.1": [(" DESC", "", "DESC"), ("1989", "1999", "from 1980 to 1989"), ("m.year", "m.yeer", "yeer")],
    "6.2": [("LATERAL VIEW explode(genres) g AS genre", "JOIN (SELECT 'Drama' AS genre) g", "each of its genres")],
    "7.1": [("-p min_ratings", "--min_ratings", "-p NAME VALUE")],
    "7.2": [("min_ratings", "minimum", "min_ratings"), (", 100]", "]", "makes 3 run")],
    "8.1": [("1 / (", "(", "one over it")],
}  # fmt: skip


def has_tag(cell, tag):
    return tag in cell.metadata.get("tags", [])


def read(name):
    return nbformat.read(notebooks_dir() / "workshop" / name, 4)


def exercises(notebook):
    """Each exercise's number, solution and check."""
    for at, cell in enumerate(notebook.cells):
        if has_tag(cell, "exercise"):
            check, folded = notebook.cells[at + 1 : at + 3]
            assert "<summary>Hint</summary>" in folded.source
            solution = re.search(r"<summary>Solution</summary>\s+```python\n(.*)\n```", folded.source, re.DOTALL)[1]
            yield re.search(r'check\("(.*?)"', check.source)[1], cell, solution, check


def run(notebook, tmp_path):
    copy_notebooks(tmp_path)
    NotebookClient(notebook, timeout=500, resources={"metadata": {"path": tmp_path / "workshop"}}).execute()
    for cell in notebook.cells:
        assert has_tag(cell, "raises-exception") == any(out.output_type == "error" for out in cell.get("outputs", []))
        assert "Traceback" not in printed(cell)
        assert "not found" not in printed(cell) or has_tag(cell, "check")


def printed(cell):
    return "".join(out.get("text") or out.get("data", {}).get("text/plain", "") for out in cell.get("outputs", []))


def test_every_exercise_has_a_check_and_a_mistake():
    assert [number for name in LESSONS for number, *_ in exercises(read(name))] == list(CHECKS) == list(MISTAKES)


@pytest.mark.parametrize("name", LESSONS)
def test_the_solutions_pass(wb, tmp_path, name):
    notebook = read(name)
    checks = []
    for _, cell, solution, check in exercises(notebook):
        cell.source = solution
        checks.append(check)
    run(notebook, tmp_path)
    assert [printed(check) for check in checks if not printed(check).startswith("✓")] == []


@pytest.mark.parametrize("name", LESSONS)
def test_skipping_breaks_nothing_and_each_mistake_is_named(tmp_path, name):
    notebook = read(name)
    expected = []
    for number, _, solution, check in list(exercises(notebook)):
        expected.append((check, "^○ Not tried"))
        for right, wrong, message in MISTAKES[number]:
            assert right in solution
            again = new_code_cell(check.source, metadata=check.metadata)
            notebook.cells += [new_code_cell(solution.replace(right, wrong)), again]
            expected.append((again, f"(?s)^✗ .*{message}"))
    run(notebook, tmp_path)
    for check, pattern in expected:
        assert re.search(pattern, printed(check)), check.source


def test_leaving_out_sort_on_ml_100k(tmp_path, shared_data):
    notebook = read("3-streaming.ipynb")
    parameters = next(cell for cell in notebook.cells if has_tag(cell, "parameters"))
    parameters.source = f"dataset, source = 'ml-100k', {str(shared_data / 'ml-100k')!r}"
    run(notebook, tmp_path)
    assert '1,682 films, and 99,829 "averages"' in "".join(map(printed, notebook.cells))


def test_links_lead_to_files():
    for path in [notebooks_dir() / "welcome.ipynb", *(notebooks_dir() / "workshop").glob("[!.]*.*")]:
        for link in re.findall(r"\]\((?!https:|work/)([\w./-]+\.\w+)\)", path.read_text()):
            assert (path.parent / link).is_file(), f"{path.name}: {link}"


def test_init_never_overwrites_an_edit(cli, tmp_path):
    cli("init", "my course")
    lesson, deleted = (tmp_path / "my course" / "workshop" / name for name in LESSONS[:2])
    lesson.write_text("mine")
    deleted.unlink()
    assert f"Kept your workshop/{LESSONS[0]}" in cli("init", "my course").stdout
    assert lesson.read_text() == "mine"
    assert deleted.is_file()
