"""The pinned jars: fetched by Maven or copied from a folder, and checked against their SHA-256 lists."""

import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock

from workbench.errors import ClusterError
from workbench.home import cache_dir
from workbench.progress import Progress, silent

PINNED = Path(__file__).with_name("pinned")


@functools.cache
def pinned(product: str) -> dict[str, str]:
    """The hash of each jar of `hadoop` or `hive`, by file name, in class path order."""
    lines = (PINNED / f"{product}.sha256").read_text().splitlines()
    return {name: digest for digest, name in map(str.split, lines)}


def all_pinned() -> dict[str, str]:
    return pinned("hadoop") | pinned("hive")


def jars_dir() -> Path:
    return cache_dir() / "cluster" / "jars"


def are_fetched() -> bool:
    folder = jars_dir()
    return all((folder / name).exists() for name in all_pinned())


def find_maven() -> str:
    if maven := shutil.which("mvn"):
        return maven
    raise ClusterError(
        "Maven fetches Hadoop and Hive the first time, and `mvn` is not on PATH: install it (`apt install maven`, "
        "`brew install maven` or `conda install maven`), or take the jars from a folder with "
        "`workbench cluster up --from DIR`."
    )


def fetch(source: Path | None = None, progress: Progress = silent) -> Path:
    """Make the cache hold every jar, intact: from the folder `source`, else through Maven."""
    folder = jars_dir()
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        wanted = _missing_or_altered(folder)
        if wanted and source:
            _copy(
                wanted,
                source,
                folder,
                f"{source} is not a whole copy. Make one with `workbench cluster fetch --to DIR`.",
            )
        elif wanted:
            with tempfile.TemporaryDirectory(dir=folder.parent) as project:
                _run_maven(Path(project), progress)
                advice = "Delete it from Maven's local repository (~/.m2), check your mirror, and try again."
                _copy(wanted, Path(project, "jars"), folder, advice)
    return folder


def export(target: Path) -> None:
    """Copy the fetched jars, unless they are there already."""
    target.mkdir(parents=True, exist_ok=True)
    _copy(_missing_or_altered(target), jars_dir(), target, f"Check that {target} is on a sound disk.")


def _missing_or_altered(folder: Path) -> list[str]:
    return [name for name, digest in all_pinned().items() if _sha256(folder / name) != digest]


def _sha256(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _copy(names: list[str], source: Path, target: Path, advice: str) -> None:
    digests = all_pinned()
    for name in names:
        if not (source / name).is_file():
            raise ClusterError(f"{name} is missing. {advice}")
        draft = target / f"{name}.part"
        try:
            shutil.copyfile(source / name, draft)
            if (digest := _sha256(draft)) != digests[name]:
                raise ClusterError(f"{name} was not used: its SHA-256 is {digest}, not {digests[name]}. {advice}")
            draft.replace(target / name)
        finally:
            draft.unlink(missing_ok=True)


def _run_maven(project: Path, progress: Progress) -> None:
    maven = find_maven()
    shutil.copyfile(PINNED / "pom.xml", project / "pom.xml")
    names, seen, output = all_pinned().keys(), set(), []
    with (
        progress("fetching Hadoop and Hive") as advance,
        subprocess.Popen(
            [maven, "--batch-mode"], cwd=project, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                output.append(line)
                seen |= names & map(os.path.basename, line.split())
                advance(len(seen) / len(names))
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        cause = next((line for line in output if line.startswith("[ERROR]")), "".join(output[-1:])).strip()
        raise ClusterError(
            "Maven could not fetch the jars. Check the network and any mirror in ~/.m2/settings.xml, "
            f"or take them from a folder with `workbench cluster up --from DIR`.\n{cause}",
            detail="".join(output),
        )
