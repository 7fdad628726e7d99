import subprocess
import sys

import pytest

from workbench.cli.main import VERBS


@pytest.mark.parametrize("verb", VERBS)
def test_every_command_has_help(cli, verb):
    done = cli(verb, "--help")
    assert f"workbench {verb}" in done.stdout + done.stderr


def test_an_error_is_a_message_and_no_traceback(cli):
    for arguments in (["--profile", "nowhere", "fs", "-ls"], ["load", "--profile=nowhere"]):
        message = cli(*arguments, status=1).stderr
        assert message.startswith("workbench: ")
        assert "nowhere" in message
        assert "Traceback" not in message
    assert "no command 'hadoop'" in cli("hadoop", status=2).stderr


def test_starting_imports_no_heavy_library():
    program = "import sys, workbench.cli.main; workbench.connect(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "workbench.session" in loaded
    assert not {"pandas", "numpy", "pyarrow", "duckdb", "requests", "pydantic", "click"} & set(loaded)
