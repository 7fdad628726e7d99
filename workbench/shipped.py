"""The notebooks that come with the package."""

from pathlib import Path


def notebooks_dir() -> Path:
    """A wheel holds them inside the package, a checkout beside it."""
    package = Path(__file__).resolve().parent
    return package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"


def job_script(name: str) -> str:
    """The path of a mapper or reducer in `notebooks/jobs`: the learner's copy when there is one."""
    candidates = [Path.cwd() / "jobs", Path.cwd().parent / "jobs", notebooks_dir() / "jobs"]
    return str(next((folder / name for folder in candidates if (folder / name).is_file()), candidates[-1] / name))
