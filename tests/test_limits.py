import re
from pathlib import Path

import pytest

from workbench import LimitError, limits


def test_the_manual_states_each_limit():
    page = (Path(__file__).parent.parent / "docs" / "limits.md").read_text()
    units = {"": 1, "MiB": limits.MIB, "GiB": limits.GIB}
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+) ?(\w*) \|", page, re.MULTILINE)
    stated = {name: int(number.replace(",", "")) * units[unit] for name, number, unit in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper() and "_" in name}


def test_a_line_without_end_is_refused(local, tmp_path):
    for name in ("u.data", "u.item"):
        (tmp_path / name).write_bytes(b"1" * (limits.RECORD_BYTES + 8 * limits.MIB))
    local.fs.put(tmp_path / "u.data", "/endless")
    with pytest.raises(LimitError, match="/endless"):
        local.fs.head("/endless")
    with pytest.raises(LimitError, match=r"u\.data"):
        local.load_movielens("ml-100k", source=tmp_path)
