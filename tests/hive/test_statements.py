import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hive.strategies import PIECES, awkward_text
from workbench.errors import QueryError
from workbench.hive.lexer import quote_string, tokens, unescape
from workbench.hive.statements import Edit, is_complete, split


def texts(script):
    return [" ".join(statement.text.split()) for statement in split(script)]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("", []),
        (" ;; -- only; this\n/* and; this */", []),
        ("\ufeffSELECT 1;\r\nSELECT\u00a02", ["SELECT 1", "SELECT 2"]),
        ("SELECT ';', \";\", `;``;`; SELECT 'it\\'s;'", ["SELECT ';', \";\", `;``;`", "SELECT 'it\\'s;'"]),
        ("SELECT 1 -- it's; here\n + 2 /* don't; */; SELECT '--'", ["SELECT 1 + 2", "SELECT '--'"]),
        ("SELECT /*+ MAPJOIN(a) */ 1", ["SELECT /*+ MAPJOIN(a) */ 1"]),
        (
            "/* why */ SET a=/logs/*; SET b=it's -- c\n; ADD FILE a--b.py",
            ["SET a=/logs/*", "SET b=it's", "ADD FILE a--b.py"],
        ),
        ("SET hivevar:list='a;b'; SELECT 1", ["SET hivevar:list='a;b'", "SELECT 1"]),
    ],
)
def test_splitting(script, expected):
    assert texts(script) == expected


@pytest.mark.parametrize("opener", ["'", '"', "`", "/*"])
def test_what_is_never_closed_is_pointed_at(opener):
    with pytest.raises(QueryError) as caught:
        split(f"SELECT 1;\nSELECT {opener}x; SELECT 2")
    assert str(caught.value).splitlines()[1:] == [f"  line 2: SELECT {opener}x; SELECT 2", " " * 17 + "^"]


def test_curly_quotes_are_named_unless_they_are_text():
    assert texts("SELECT 'it’s' -- “why”") == ["SELECT 'it’s'"]
    with pytest.raises(QueryError, match="word processor"):
        split("SELECT ‘a’")


def test_a_prompt_reads_on_until_the_semicolon():
    assert [is_complete(text) for text in ("SELECT 1; -- done", "", "SELECT 1", "SELECT ';", "SELECT 1 -- ;")] == [
        *(True, True, False, False, False)
    ]


def test_positions_survive_comments_and_edits():
    statement = split("USE a;\n/* x */ SELECT %(n)s,\n  %(m)s, oops")[1]
    edited = statement.edited([Edit(7, 12, "'long\nvalue'"), Edit(16, 21, "1")])
    assert edited.explain("Line 3:5 Invalid column 'oops'").splitlines() == [
        "Invalid column 'oops'",
        "  line 3:   %(m)s, oops",
        "                   ^",
    ]


def test_a_long_line_is_shown_around_the_position():
    statement = split("SELECT " + "a, " * 10_000 + "oops" + ", b" * 10_000)[0]
    _, line, caret = statement.explain("line 1:30007 no").splitlines()
    assert len(line) < 200 and line[caret.index("^") :].startswith("oops")


@given(awkward_text)
def test_a_quoted_string_is_one_token_with_the_same_value(value):
    literal = quote_string(value)
    assert [token.kind for token in tokens(literal)] == ["string"]
    assert unescape(literal) == value and "${" not in literal


@given(st.lists(st.tuples(awkward_text, awkward_text), max_size=4))
def test_no_literal_or_comment_moves_a_boundary(pairs):
    statements = [f"SELECT {quote_string(value)}" for value, _ in pairs]
    comments = [comment.replace("\n", " ") for _, comment in pairs]
    script = "".join(f"{text} --{comment}\n;" for text, comment in zip(statements, comments, strict=True))
    assert [statement.text for statement in split(script)] == statements


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*PIECES, "SET ", "SELECT ", "/*+"]), max_size=20).map("".join))
def test_any_text_splits_or_is_refused(script):
    try:
        statements = split(script)
    except QueryError:
        return
    for statement in statements:
        original = script[statement.start :][: len(statement.text)]
        assert statement.text and all(new in (old, " ") for new, old in zip(statement.text, original, strict=True))
        assert statement.pointer(len(statement.text)).endswith("^")
