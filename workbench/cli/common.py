"""What the verbs share."""

import sys
from collections.abc import Sequence

from workbench.errors import UsageError
from workbench.settings import Profile


def leave_out(*packages: str) -> None:
    """Arrow and DuckDB load pandas and NumPy whenever they are installed, which is half of a short command's time."""

    class Without:
        def find_spec(self, name: str, *_: object, **__: object) -> None:
            if name in packages:
                raise ModuleNotFoundError(f"This command does without {name}", name=name)

    sys.meta_path.insert(0, Without())


def leave_out_for_loading(profile: Profile) -> None:
    leave_out("pandas")
    if profile.hive is None:  # HiveServer2's replies are decoded with NumPy.
        leave_out("numpy")


def pairs(assignments: Sequence[str], option: str) -> dict[str, str]:
    if malformed := [text for text in assignments if text.find("=") < 1]:
        raise UsageError(f"{option} takes NAME=VALUE, not {malformed[0]!r}.")
    return dict(text.split("=", 1) for text in assignments)
