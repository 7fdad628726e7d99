"""What a task finds around it, as in a YARN container: a folder of its own, the shipped files and an environment."""

import os
import re
import shutil
import string
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from workbench.storage.filesystem import FileSystem
from workbench.streaming.embedded import archives
from workbench.streaming.job import Shipped
from workbench.streaming.properties import CURRENT_NAMES, Properties
from workbench.streaming.scripts import SYSTEM_PATH

PLAIN_ENV = {"LANG": "C.UTF-8", "HOME": "/home/", "HADOOP_ROOT_LOGGER": ""}

_SET_BY_THE_TASK = re.compile(r"mapreduce\.(map\.input\.\w+|job\.id|task\.(id|attempt\.id|ismap|partition))")
_OLD_NAMES = {current: old for old, current in CURRENT_NAMES.items() if _SET_BY_THE_TASK.fullmatch(current)}


class Workspace:
    def __init__(self, fs: FileSystem, shipped: Sequence[Shipped], folder: Path) -> None:
        self._user = fs.user
        self._folder = folder
        # Copies, so that no task can alter the user's files; each in its own folder, as in YARN's cache.
        self._links = {item.name: _localize(fs, item, folder / f"cache-{index}") for index, item in enumerate(shipped)}

    def task_folder(self, container: str) -> Path:
        folder = self._folder / container
        (folder / "tmp").mkdir(parents=True)
        for name, target in self._links.items():
            (folder / name).symlink_to(target)
        return folder

    def container_env(self, folder: Path, settings: Mapping[str, str]) -> dict[str, str]:
        """Nothing comes from the user's shell. `settings` may refer to the other variables, as `$PATH`."""
        env = {
            **PLAIN_ENV,
            "PATH": f"{os.path.dirname(sys.executable)}:{SYSTEM_PATH}",
            "USER": self._user,
            "LOGNAME": self._user,
            "PWD": str(folder),
            "CONTAINER_ID": folder.name,
        }
        return env | {name: string.Template(value).safe_substitute(env) for name, value in settings.items()}


def env_settings(conf: Mapping[str, str], kind: str) -> dict[str, str]:
    """`mapreduce.map.env=A=1,B=2` and `mapreduce.map.env.A=1`, or the same for `reduce`."""
    values = Properties(conf)
    name = f"mapreduce.{kind}.env"
    listed = values.text(name, values.text("mapred.child.env"))
    settings = dict(re.findall(r"(?:^|,)\s*([A-Za-z_]\w*)=([^,]*)", listed))
    return settings | {key[len(name) + 1 :]: values.text(key) for key in conf if key.startswith(f"{name}.")}


def property_env(conf: Mapping[str, str]) -> dict[str, str]:
    """Every property, with `_` for all but letters and digits. Those that describe the task keep their old names."""
    values = Properties(conf)
    longest = values.integer("stream.jobconf.truncate.limit", -1)
    return {
        re.sub("[^A-Za-z0-9]", "_", spelling): values.text(name)[: longest if longest >= 0 else None]
        for name in conf
        for spelling in (name, _OLD_NAMES.get(name, name))
    }


def _localize(fs: FileSystem, item: Shipped, folder: Path) -> Path:
    folder.mkdir()
    source = fs.local_path(item.source) if item.remote else Path(item.source)
    target = folder / source.name
    if item.archive and source.name.lower().endswith(archives.SUFFIXES):
        archives.unpack(source, target)
    elif item.remote:
        fs.get(item.source, target)
    elif source.is_dir():
        shutil.copytree(source, target, copy_function=shutil.copyfile)
    else:
        shutil.copyfile(source, target)
    for path in (target, *target.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() else 0o555)
    return target
