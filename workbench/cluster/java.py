"""Finding a Java that Hadoop and Hive run on."""

import functools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import ClusterError

SUPPORTED_RELEASES = range(11, 22)
"""Later releases dropped the security API that Hadoop finds its user with."""

_FIX = (
    "install Java 17 (`apt install openjdk-17-jre-headless`, `brew install openjdk@17` or "
    "`conda install openjdk=17`), or point JAVA_HOME at it."
)


@dataclass(frozen=True)
class Java:
    home: Path
    build: str
    """Tells this JVM from every other: a class archive fits only the one that wrote it."""

    @property
    def executable(self) -> str:
        return str(self.home / "bin" / "java")


def find_java() -> Java:
    """The one in `JAVA_HOME`, else the first on `PATH`."""
    java_home = os.environ.get("JAVA_HOME")
    executable = shutil.which("java", path=os.path.join(java_home, "bin") if java_home else None)
    if not executable:
        place = f"in JAVA_HOME ({java_home})" if java_home else "on PATH"
        raise ClusterError(f"The bundled cluster needs Java, and there is none {place}: {_FIX}")
    return _inspect(executable)


@functools.cache
def _inspect(executable: str) -> Java:
    command = [executable, "-XshowSettings:properties", "-version"]
    output = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    version = re.search(r'version "(?:1\.)?(\d+)', output)
    if version and int(version[1]) not in SUPPORTED_RELEASES:
        raise ClusterError(f"Hadoop runs on Java 11 to 21, and {executable} is Java {version[1]}: {_FIX}")
    home = re.search(r"java\.home = (.+)", output)
    if not version or not home:
        raise ClusterError(f"{executable} is not a working Java: {_FIX}", detail=output)
    return Java(Path(home[1]), build=f"{home[1]} {output.splitlines()[-1]}")
