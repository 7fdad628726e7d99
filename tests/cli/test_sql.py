import csv
import io
import json
import sys

import pexpect
import pytest

AWKWARD = r"""
    SELECT 1 AS n, 5.0D AS x, 'a,"b"\tc\nd' AS text, '=1+1' AS formula, '-5' AS signed, '' AS empty, NULL AS gap,
           array('é', NULL) AS many, TIMESTAMP '2001-02-03 04:05:10' AS moment, CAST(0 AS DECIMAL(20,10)) AS zero,
           CAST('NaN' AS DOUBLE) AS nan, true AS flag
"""
CELLS = [
    "1",
    "5.0",
    'a,"b"\tc\nd',
    "=1+1",
    "-5",
    "",
    "",
    '["é", null]',
    "2001-02-03 04:05:10",
    "0.0000000000",
    "NaN",
    "true",
]


def test_a_script_prints_each_result_and_stops_at_an_error(wb, cli, tmp_path):
    script = "\ufeff-- café; it's\r\nSELECT ${n} AS n, '${hiveconf:my.key}' AS k;\r\n"
    script += "SELECT 'a\\nb' AS t, NULL AS u;\r\nSELECT nope; SELECT 3"
    (tmp_path / "a.hql").write_bytes(script.encode())
    done = cli("sql", "-f", "a.hql", "--hivevar", "n=10", "--hiveconf", "my.key=a=b;c", status=1)
    assert done.stdout.splitlines() == [
        *(" n  k", "--  -----", "10  a=b;c", "(1 row)"),
        *("t     u", "----  ----", "a\\nb  NULL", "(1 row)"),
    ]
    assert done.stderr.splitlines()[-2:] == ["  line 4: SELECT nope; SELECT 3", "                 ^"]


def test_csv_is_safe_in_a_spreadsheet_and_tsv_is_exact(wb, cli):
    def rows(style, delimiter):
        printed = cli("sql", "-e", AWKWARD, "--format", style).stdout
        return list(csv.reader(io.StringIO(printed), delimiter=delimiter))

    assert rows("tsv", "\t")[1:] == [CELLS]
    assert rows("csv", ",")[1:] == [["'=1+1" if cell == "=1+1" else cell for cell in CELLS]]


def test_json(cli):
    rows = json.loads(cli("sql", "--format", "json", input=f"{AWKWARD} FROM (SELECT explode(array(1, 2))) t").stdout)
    expected = [1, 5.0, 'a,"b"\tc\nd', "=1+1", "-5", "", None, ["é", None], "2001-02-03 04:05:10", 0, "NaN", True]
    assert [list(row.values()) for row in rows] == [expected, expected]
    assert json.loads(cli("sql", "--format", "json", "-e", "SHOW TABLES").stdout) == []


def test_a_script_in_another_encoding(cli, tmp_path):
    (tmp_path / "a.hql").write_text("SELECT 'é' AS t", encoding="utf-16")
    assert "not in the encoding utf-8" in cli("sql", "-f", "a.hql", status=1).stderr
    assert cli("sql", "-f", "a.hql", "--encoding", "utf-16", "--format", "csv").stdout == "t\né\n"


@pytest.mark.timeout(300)
def test_the_prompt_survives_errors_and_remembers_statements(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")

    def converse(*exchanges):
        terminal = pexpect.spawn(sys.executable, ["-m", "workbench", "sql"], encoding="utf-8", timeout=120)
        terminal.expect("hive>")
        for keys, answer in exchanges:
            terminal.send(keys)
            terminal.expect(answer)
        terminal.send("quit;\r")
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 0

    converse(
        ("SELECT nope;\r", "(?s)Invalid table alias.*hive>"),
        ("SELECT 6 *\r", "  >"),
        ("7;\r", r"(?s)42\s+\(1 row.*hive>"),
    )
    converse(("\x1b[A", r"6 \*"), ("\r", r"(?s)42\s+\(1 row.*hive>"))
