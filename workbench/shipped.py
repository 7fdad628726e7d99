"""The notebooks that come with the package."""

from pathlib import Path

WELCOME = "welcome.ipynb"
WORK_FOLDER = "work"
"""Where lessons write their files."""


def notebooks_dir() -> Path:
    """A wheel holds them inside the package, a checkout beside it."""
    package = Path(__file__).resolve().parent
    return package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"


def job_script(name: str) -> str:
    """The path of a mapper or reducer in `notebooks/jobs`: the learner's copy when there is one."""
    candidates = [Path.cwd() / "jobs", Path.cwd().parent / "jobs", notebooks_dir() / "jobs"]
    return str(next((folder / name for folder in candidates if (folder / name).is_file()), candidates[-1] / name))


def copy_notebooks(directory: Path) -> tuple[list[Path], list[Path]]:
    """Copy the files that `directory` lacks. Returns those, and the ones that are there with other contents."""
    copied, edited = [], []
    for source in sorted(notebooks_dir().rglob("*")):
        relative = source.relative_to(notebooks_dir())
        if source.is_dir() or any(part.startswith((".", "__")) or part == WORK_FOLDER for part in relative.parts):
            continue
        target = directory / relative
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source.read_bytes())
            copied.append(relative)
        elif target.read_bytes() != source.read_bytes():
            edited.append(relative)
    return copied, edited
