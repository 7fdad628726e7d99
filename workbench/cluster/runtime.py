"""What is built once from the jars for one Java: the patched classes, the class paths and the class archives."""

import gzip
import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from filelock import FileLock

from workbench.cluster import jars, patches, paths
from workbench.cluster.java import Java, find_java
from workbench.progress import Progress, silent

_PACKAGES = "lang lang.reflect net nio io util util.concurrent util.concurrent.atomic util.regex time math"
OPENS = tuple(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in _PACKAGES.split())
"""What Hive and Tez reach by reflection."""

QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")

PRODUCTS = ("hadoop", "hive")
_PAGES_JAR = "hadoop-hdfs-3.4.2-tests.jar"
"""The only published jar with the NameNode's web pages. Its test settings must stay off the class path."""


@dataclass(frozen=True)
class Runtime:
    java: Java
    directory: Path

    def class_path(self, product: str) -> str:
        """One jar whose manifest lists all the others, in order."""
        return str(self.directory / f"{product}.jar")

    def archive_option(self, product: str) -> str:
        """Holds only when the class path starts with `class_path(product)`; the JVM starts more slowly otherwise."""
        return f"-XX:SharedArchiveFile={self.directory / product}.jsa"


def prepare_runtime(*, loopback: bool = True, source: Path | None = None, progress: Progress = silent) -> Runtime:
    java = find_java()
    fetched = jars.fetch(source, progress)
    chosen = patches.SHORTER_SLEEPS + (patches.LOOPBACK if loopback else ())
    recipe = repr((java.build, chosen, [path.read_bytes() for path in sorted(jars.PINNED.iterdir())]))
    directory = fetched.with_name(f"runtime-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}")
    # A link would not do: Hive asks for its jars' real paths.
    runtime = Runtime(java, directory if paths.is_plain(directory.resolve()) else paths.stand_in(directory))
    with FileLock(f"{runtime.directory}.lock"):
        if not _is_whole(runtime.directory):
            with progress("preparing Hadoop and Hive for this Java (once)"):
                _build(runtime, fetched, chosen)
    return runtime


def hadoop_command(main_class: str) -> list[str]:
    """Runs a class as Apache ships it, with no settings: on local files, and jobs in Hadoop's local runner."""
    folder = jars.fetch()
    return [find_java().executable, "-cp", os.pathsep.join(str(folder / name) for name in _hadoop_jars()), main_class]


def _is_whole(directory: Path) -> bool:
    """The list of contents is written last. Cleaners of caches may take single files later."""
    contents = directory / "contents"
    return contents.exists() and all((directory / name).exists() for name in contents.read_text().split())


def _build(runtime: Runtime, fetched: Path, chosen: Sequence[patches.Patch]) -> None:
    directory = runtime.directory
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    place = os.link if fetched.stat().st_dev == directory.stat().st_dev else shutil.copyfile
    for name in jars.all_pinned():
        place(fetched / name, directory / name)

    _write_jar(directory / "overlay.jar", [*_web_pages(directory), *_patched_classes(directory, chosen)])
    # Hive copies the jar that holds this class for each Tez container, and hive-exec has 83 MB.
    dag_utils = "org/apache/hadoop/hive/ql/exec/tez/DagUtils.class"
    _write_jar(directory / "tez-stub.jar", [(dag_utils, _read(directory, "hive-exec", dag_utils))])

    hadoop = _hadoop_jars()
    # jetty-runner holds an older Jetty, which must not hide Hadoop's.
    hive = sorted([*jars.pinned("hive"), *hadoop], key=lambda name: name.startswith("jetty-runner"))
    _write_class_path(runtime.class_path("hadoop"), ["overlay.jar", *hadoop])
    _write_class_path(runtime.class_path("hive"), ["overlay.jar", "tez-stub.jar", *hive])
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda product: _write_class_archive(runtime, product), PRODUCTS))
    (directory / "contents").write_text("\n".join(os.listdir(directory)))


def _hadoop_jars() -> list[str]:
    return [name for name in jars.pinned("hadoop") if name != _PAGES_JAR]


def _web_pages(directory: Path) -> Iterator[tuple[str, bytes]]:
    with ZipFile(directory / _PAGES_JAR) as jar:
        yield from ((name, jar.read(name)) for name in jar.namelist() if name.startswith("webapps/"))


def _patched_classes(directory: Path, chosen: Sequence[patches.Patch]) -> Iterable[tuple[str, bytes]]:
    classes: dict[str, bytes] = {}
    for patch in chosen:
        classes[patch.entry] = patch.apply(classes.get(patch.entry) or _read(directory, patch.artifact, patch.entry))
    return classes.items()


def _read(directory: Path, artifact: str, entry: str) -> bytes:
    (path,) = directory.glob(f"{artifact}-[0-9]*.jar")
    with ZipFile(path) as jar:
        return jar.read(entry)


def _write_jar(path: Path | str, entries: Iterable[tuple[str, bytes]]) -> None:
    with ZipFile(path, "w") as jar:
        for name, content in entries:
            jar.writestr(name, content)


def _write_class_path(path: str, names: list[str]) -> None:
    manifest = "Manifest-Version: 1.0\nClass-Path: " + "\n  ".join(names) + "\n"
    _write_jar(path, [("META-INF/MANIFEST.MF", manifest.encode())])


def _write_class_archive(runtime: Runtime, product: str) -> None:
    """Parse and verify the usual classes now, for all the JVMs to come. Some Javas cannot, and only start slower."""
    class_list = runtime.directory / f"{product}.classes"
    class_list.write_bytes(gzip.decompress((jars.PINNED / f"{product}.classes.gz").read_bytes()))
    command = [runtime.java.executable, "-Xshare:dump", f"-XX:SharedClassListFile={class_list}"]
    with (runtime.directory / f"{product}.log").open("w") as log:
        subprocess.run(
            [*command, runtime.archive_option(product), "-cp", runtime.class_path(product)], stdout=log, stderr=log
        )
