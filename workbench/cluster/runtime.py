"""What is built once from the jars for one Java: the patched classes, the class paths and the class archives."""

import gzip
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import psutil
from filelock import FileLock

from workbench.cluster import jars, patches, paths
from workbench.cluster.java import Java, find_java
from workbench.cluster.layout import write_whole
from workbench.errors import ClusterError
from workbench.progress import Progress, silent

_PACKAGES = "lang lang.reflect net nio io util util.concurrent util.concurrent.atomic util.regex time math"
OPENS = tuple(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in _PACKAGES.split())
"""What Hive and Tez reach by reflection."""

QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")

_UNUSED_SECONDS = 24 * 3600
_HOST_GUARD = Path(__file__).with_name("HostGuard.java")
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

    def read(self, artifact: str, entry: str) -> bytes:
        """A file in one of the pinned jars."""
        with ZipFile(self.jar(artifact)) as jar:
            return jar.read(entry)

    def jar(self, artifact: str) -> Path:
        name = next(name for name in jars.all_pinned() if re.match(rf"{artifact}-\d", name))
        return self.directory.with_name("jars") / name


def prepare_runtime(*, loopback: bool = True, source: Path | None = None, progress: Progress = silent) -> Runtime:
    java = find_java()
    cache = jars.fetch(source, progress).parent.resolve()
    # A link would not do: Hive asks for its jars' real paths.
    root = cache if paths.is_plain(cache) else paths.stand_in(cache)
    chosen = patches.FIXES + patches.SHORTER_SLEEPS + (patches.LOOPBACK if loopback else ())
    with FileLock(root / "runtime.lock"):
        if root != cache:
            jars.export(root / "jars")
        runtime = Runtime(java, root / f"runtime-{_fingerprint(java, root / 'jars', chosen)}")
        if not _is_whole(runtime):
            with progress("preparing Hadoop and Hive for this Java (once)"):
                _remove_unused(root)
                _build(runtime, chosen)
        runtime.directory.touch()
    return runtime


def hadoop_command(main_class: str) -> list[str]:
    """Runs a class as Apache ships it, with no settings: on local files, and jobs in Hadoop's local runner."""
    folder = jars.fetch()
    return [find_java().executable, "-cp", os.pathsep.join(str(folder / name) for name in _hadoop_jars()), main_class]


def write_overlay(path: Path, runtime: Runtime, chosen: Sequence[patches.Patch]) -> None:
    """A jar to put ahead of the others: the patched classes, our own and the NameNode's pages."""
    entries = {patch.entry: patch.apply(runtime.read(patch.artifact, patch.entry)) for patch in chosen}
    entries |= _compiled(runtime, _HOST_GUARD)
    with ZipFile(runtime.directory.with_name("jars") / _PAGES_JAR) as jar:
        entries |= {name: jar.read(name) for name in jar.namelist() if name.startswith("webapps/")}
    _write_jar(path, entries)


def _compiled(runtime: Runtime, source: Path) -> dict[str, bytes]:
    """With Eclipse's compiler, which one of Hive's jars holds, so that a JRE is enough."""
    compiler = ["-cp", str(runtime.jar("jetty-runner")), "org.eclipse.jdt.internal.compiler.batch.Main"]
    libraries = os.pathsep.join(str(runtime.directory.with_name("jars") / name) for name in _hadoop_jars())
    with tempfile.TemporaryDirectory() as folder:
        command = [runtime.java.executable, *compiler, "-8", "-proc:none", "-cp", libraries, "-d", folder, str(source)]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise ClusterError(f"{runtime.java.executable} could not compile {source.name}.", detail=done.stderr)
        return {str(file.relative_to(folder)): file.read_bytes() for file in Path(folder).rglob("*.class")}


def _fingerprint(java: Java, folder: Path, chosen: Sequence[patches.Patch]) -> str:
    """A class archive holds only while each jar keeps its date."""
    dates = [int((folder / name).stat().st_mtime) for name in jars.all_pinned()]
    recipe = (java.build, chosen, dates, [path.read_bytes() for path in (_HOST_GUARD, *sorted(jars.PINNED.iterdir()))])
    return hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]


def _is_whole(runtime: Runtime) -> bool:
    """The list of contents is written last. Cleaners of caches may take single files later."""
    contents = runtime.directory / "contents"
    return contents.exists() and all(contents.with_name(name).exists() for name in contents.read_text().split())


def _remove_unused(root: Path) -> None:
    """Each update of Java leaves one behind."""
    commands = " ".join(word for process in psutil.process_iter(["cmdline"]) for word in process.info["cmdline"] or ())
    for directory in root.glob("runtime-*/"):
        if directory.name not in commands and time.time() - directory.stat().st_mtime > _UNUSED_SECONDS:
            shutil.rmtree(directory)


def _build(runtime: Runtime, chosen: Sequence[patches.Patch]) -> None:
    directory = runtime.directory
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    write_overlay(directory / "overlay.jar", runtime, chosen)
    # Hive copies the jar that holds this class for each Tez container, and hive-exec has 83 MB.
    dag_utils = "org/apache/hadoop/hive/ql/exec/tez/DagUtils.class"
    _write_jar(directory / "tez-stub.jar", {dag_utils: runtime.read("hive-exec", dag_utils)})

    hadoop = _hadoop_jars()
    # jetty-runner holds an older Jetty, which must not hide Hadoop's.
    hive = sorted([*jars.pinned("hive"), *hadoop], key=lambda name: name.startswith("jetty-runner"))
    _write_class_path(runtime.class_path("hadoop"), ["overlay.jar"], hadoop)
    _write_class_path(runtime.class_path("hive"), ["overlay.jar", "tez-stub.jar"], hive)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda product: _write_class_archive(runtime, product), ("hadoop", "hive")))
    write_whole(directory / "contents", "\n".join(os.listdir(directory)))


def _hadoop_jars() -> list[str]:
    return [name for name in jars.pinned("hadoop") if name != _PAGES_JAR]


def _write_jar(path: Path | str, entries: dict[str, bytes]) -> None:
    with ZipFile(path, "w") as jar:
        for name, content in entries.items():
            jar.writestr(name, content)


def _write_class_path(path: str, built: list[str], fetched: list[str]) -> None:
    names = "\n  ".join([*built, *(f"../jars/{name}" for name in fetched)])
    _write_jar(path, {"META-INF/MANIFEST.MF": f"Manifest-Version: 1.0\nClass-Path: {names}\n".encode()})


def _write_class_archive(runtime: Runtime, product: str) -> None:
    """Parse and verify the usual classes now, for all the JVMs to come. Some Javas cannot, and only start slower."""
    class_list = runtime.directory / f"{product}.classes"
    class_list.write_bytes(gzip.decompress((jars.PINNED / f"{product}.classes.gz").read_bytes()))
    command = [runtime.java.executable, "-Xshare:dump", f"-XX:SharedClassListFile={class_list}"]
    with (runtime.directory / f"{product}.log").open("w") as log:
        subprocess.run(
            [*command, runtime.archive_option(product), "-cp", runtime.class_path(product)], stdout=log, stderr=log
        )
