import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reporting.drafts import write_notebook
from workbench import ReportError, UsageError
from workbench.reporting.notebooks import find_notebook, read_notebook
from workbench.reporting.parameters import read_parameters


def converted(declaration, value):
    return read_parameters(declaration)["x"].convert(value)


@pytest.mark.parametrize(
    ("declaration", "typed", "expected"),
    [
        ("x = True", "false", False),
        ("x: bool = False", "Yes", True),
        ("x = 'a'", "007", "007"),
        ("x: str = None", "false", "false"),
        ("x: str = ''", "None", "None"),
        ("x = 1", "007", 7),
        ("x = -1", "-5", -5),
        ("x = 0.5", "2", 2.0),
        ("x: float = 1", "1e3", 1000.0),
        ("x: str | None = None", "1984", "1984"),
        ("x: Optional[str] = 'a'", "None", None),
        ("x: 'typing.Optional[int]' = None", "3", 3),
        ("x: Union[str, int] = 'a'", "3", 3),
        ("x: Literal['a=b', 'c'] = 'c'", "a=b", "a=b"),
        ("x: Literal[1, 2, None] = 1", "2", 2),
        ("x: Annotated[int, 'help'] = 1", "2", 2),
        ("x: list[int] = []", "1, 2", [1, 2]),
        ("x: List[str] = []", "[007, no, 'a, b']", ["007", "no", "a, b"]),
        ("x: list[str] = ['a']", '["Sci-Fi", "é"]', ["Sci-Fi", "é"]),
        ("x: list[str] = ['a']", "", []),
        ("x = ['a']", "1", ["1"]),
        ("x = (1.5, 2.5)", "1,2", [1.0, 2.0]),
        ("x = []", "1,b", [1, "b"]),
        ("x: list[str] | None = None", ["1"], ["1"]),
        ("x: dict[str, float] = {}", '{"a": 1}', {"a": 1.0}),
        ("x = None", "12", 12),
        ("x = None", "007", "007"),
        ("x = None", "1.10", "1.10"),
        ("x = None", "false", False),
        ("x = None", "[1, a]", [1, "a"]),
        ("x = os.getcwd()", "/a", "/a"),
        ("%load_ext autoreload\ny, x = 'a', 2", "3", 3),
    ],
)
def test_a_value_takes_the_declared_type(declaration, typed, expected):
    assert repr(converted(declaration, typed)) == repr(expected)


@pytest.mark.parametrize(
    ("declaration", "typed", "wanted"),
    [
        ("x = 1", "2.5", "a whole number"),
        ("x = 1", "1,000", "a whole number"),
        ("x = 1", None, "a whole number"),
        ("x: PositiveInt = 1", "0", "above 0"),
        ("x = 1.0", "nan", "a number"),
        ("x = True", "maybe", "true or false"),
        ("x = 'a'", ["a"], "text"),
        ("x: Literal['a', 'b'] = 'a'", "c", "'a' or 'b'"),
        ("x: list[int] = []", "1,b", "each item a whole number"),
        ("x: list[int] = []", "[1", "a list"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(declaration, typed, wanted):
    with pytest.raises(UsageError, match=f"x takes .*{wanted}"):
        converted(declaration, typed)


@given(st.text())
def test_text_stays_as_typed(text):
    assert converted("x: str = ''", text) == text


@given(st.text("[]{},:'\"!&*-? a1\n"), st.sampled_from(["list[int]", "dict", "list[str] | None", "Any"]))
def test_any_text_is_taken_or_refused_with_a_message(text, annotation):
    try:
        value = converted(f"x: {annotation} = None", text)
    except UsageError as error:
        assert repr(text) in str(error)
    else:
        assert annotation == "Any" or isinstance(value, list | dict | None)


def test_defaults_and_help_come_from_the_source():
    found = read_parameters("a = 'k=v # not help'  # After\n# Above\nb = [\n  1,\n]\nc = 1 + 1\nprint(a)")
    assert [(p.name, p.default, p.help) for p in found.values()] == [
        ("a", "k=v # not help", "After"),
        ("b", [1], "Above"),
        ("c", "1 + 1", ""),
    ]


def test_an_unknown_name_is_refused_with_the_nearest():
    with pytest.raises(UsageError, match="Did you mean 'min_ratings'"):
        find_notebook("top_movies").checked({"min_rating": "5"})
    with pytest.raises(UsageError, match="Did you mean 'top_movies'"):
        find_notebook("top-movie")


def test_a_notebook_with_no_parameters_takes_none(tmp_path):
    with pytest.raises(UsageError, match="no cell tagged `parameters`"):
        read_notebook(write_notebook(tmp_path / "a.ipynb", "x = 1")).checked({"x": "2"})


def test_an_interactive_notebook_is_no_report():
    with pytest.raises(UsageError, match="workbench lab"):
        find_notebook("explore").checked({})


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"print(1)", b"\xff\xfe", b'{"cells": [1]}'])
def test_a_file_that_is_no_notebook_is_named(tmp_path, content):
    (tmp_path / "a.ipynb").write_bytes(content)
    with pytest.raises(ReportError, match=r"a\.ipynb is not a Jupyter notebook"):
        find_notebook("a.ipynb", tmp_path)


def test_a_broken_parameters_cell_is_named(tmp_path):
    with pytest.raises(ReportError, match=r"parameters cell of .* cannot be read"):
        read_notebook(write_notebook(tmp_path / "a.ipynb", parameters="x = ("))
