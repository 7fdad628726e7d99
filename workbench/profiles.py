"""Choosing a profile by name."""

import os

from workbench.errors import ProfileError
from workbench.home import home_dir
from workbench.settings import Profile


def resolve_profile(name: str | None = None) -> Profile:
    name = name or os.environ.get("WORKBENCH_PROFILE") or "local"
    if name == "local":
        return Profile(name=name)
    if name == "cluster":
        from workbench.cluster.profile import bundled_profile

        return bundled_profile(home_dir())
    raise ProfileError(f"There is no profile {name!r}. The profiles are: local, cluster.")
