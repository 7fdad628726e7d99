"""Choosing a profile by name."""

import os
import stat
from pathlib import Path

from workbench.errors import ProfileError
from workbench.home import home_dir
from workbench.settings import Profile

CONFIG_NAME = "workbench.toml"
BUILT_IN = ("local", "cluster")


def resolve_profile(name: str | None = None) -> Profile:
    """The argument, else `WORKBENCH_PROFILE`, else the nearest file's default, else `local`. Never a substitute."""
    required = os.environ.get("WORKBENCH_REQUIRED_PROFILE")
    if name and required and name != required:
        raise ProfileError(
            f"This code connects to profile {name!r}, but it was started with --profile {required}. "
            f"Call workbench.connect() with no name, or run it with --profile {name}."
        )
    name = name or required or os.environ.get("WORKBENCH_PROFILE")
    path = find_config()
    if path is None:
        return _built_in(name or "local", hint=f"Others are described in a {CONFIG_NAME}, and none was found.")

    from workbench.profile_file import ProfileFile

    file = ProfileFile.read(path, reserved=BUILT_IN)
    name = name or file.default or "local"
    if name in file.tables:
        return file.profile(name)
    return _built_in(name, hint=f"{path} describes {', '.join(file.tables) or 'no others'}.")


def find_config() -> Path | None:
    """`WORKBENCH_CONFIG`, else the nearest `workbench.toml` at or above the working directory."""
    if named := os.environ.get("WORKBENCH_CONFIG"):
        return Path(named).expanduser().absolute()
    here = Path.cwd()
    for folder in (here, *here.parents):
        path = folder / CONFIG_NAME
        if path.is_file():
            # A profile names commands to run, so one that anybody could have left in /tmp is not taken unasked.
            if folder.stat().st_mode & stat.S_IWOTH and path.stat().st_uid not in (0, os.getuid()):
                raise ProfileError(
                    f"{path} belongs to another user, in a folder that everyone can write to. "
                    f"If you trust it, set WORKBENCH_CONFIG={path}."
                )
            return path
    return None


def _built_in(name: str, *, hint: str) -> Profile:
    if name == "local":
        return Profile(name=name)
    if name == "cluster":
        from workbench.cluster.profile import bundled_profile

        return bundled_profile(home_dir())
    raise ProfileError(f"There is no profile {name!r}. `local` and `cluster` are built in. {hint}")
