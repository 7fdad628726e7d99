import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

from workbench import UsageError
from workbench.jupyter.magics import register

THIRTY = "SELECT n, '<i>' AS mark FROM (SELECT posexplode(split(space(29), ' ')) AS (n, blank)) t"


@pytest.fixture
def shell(local, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell.instance()
    register(shell, lambda: local)
    yield shell
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def shown(shell, line, cell):
    with capture_output() as captured:
        shell.run_cell_magic("hive", line, cell)
    return [output.data for output in captured.outputs]


def test_the_line_magic_binds_variables_and_pastes_none(shell):
    shell.run_cell(
        "name = \"it's\"\ndef ask(n):\n    found = %hive SELECT %(name)s, %(n)s, '$name {name}'\n    return found"
    )
    assert shell.user_ns["ask"](2).iloc[0].tolist() == ["it's", 2, "$name {name}"]


@pytest.mark.parametrize("line", ["top --limit 3", "-o top -n 3", "top << --limit=3"])
def test_the_cell_magic_limits_only_what_is_shown(shell, line):
    shell.user_ns["floor"] = 5
    (output,) = shown(shell, line, f"SET my.key=1;\n{THIRTY} WHERE n >= %(floor)s")
    assert len(shell.user_ns["top"]) == 25
    assert output["text/html"].count("&lt;i&gt;") == 3 and "The first 3 of 25 rows" in output["text/plain"]


def test_what_is_shown_by_default(shell):
    assert "The first 20 of 30 rows" in shown(shell, "", THIRTY)[0]["text/html"]
    assert shown(shell, "", "SET my.key=1") == shown(shell, "--limit 0", THIRTY) == []


@pytest.mark.parametrize("line", ["SELECT 1", "1x", "--limit -1", "'"])
def test_a_bad_first_line_says_how_it_goes(shell, line):
    with pytest.raises(UsageError, match="The first line is"):
        shell.run_cell_magic("hive", line, "SELECT 1")
