"""Reading `workbench.toml`. No message quotes a value from it, since someone may have typed a password there."""

import dataclasses
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from workbench.errors import ProfileError
from workbench.kerberos import ticket_holder
from workbench.settings import ENVIRONMENT_NAME, HdfsSettings, HiveSettings, Profile, YarnSettings
from workbench.spelling import nearest

Table = dict[str, Any]

_SERVICES = {"hdfs": HdfsSettings, "yarn": YarnSettings, "hive": HiveSettings}
_COMMON_KEYS = ("user", "ca_file", "timeout", "kerberos", "hosts")
"""May be given once for the profile; a service's own value takes priority."""
_PLAIN_WORDS = {
    "dataclass_type": "should be a table",
    "dict_type": "should be a table",
    "tuple_type": "should be a list",
    "path_type": "should be a path",
    "missing": "is missing",
}


@dataclasses.dataclass(frozen=True)
class ProfileFile:
    path: Path
    default: str | None
    tables: dict[str, Table] = dataclasses.field(repr=False)

    @classmethod
    def read(cls, path: Path, *, reserved: tuple[str, ...]) -> Self:
        try:
            document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise ProfileError(f"{path} cannot be read: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise ProfileError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            raise ProfileError(
                f'{path} is not valid TOML: {error}. A setting looks like `key = "text"`, with straight quotes; '
                "a comment starts with #."
            ) from None
        default, tables = document.get("default"), document.get("profiles", {})
        faults = list(_unknown_keys(document, ("default", "profiles"), "the file"))
        if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
            faults.append("each profile is a table, such as [profiles.NAME]")
        else:
            faults += [f"`{name}` is built in: give your profile another name" for name in reserved if name in tables]
            if default not in (None, *reserved, *tables):
                faults.append(f"`default` should be one of: {', '.join((*reserved, *tables))}")
        _refuse(path, faults)
        return cls(path, default, tables)

    def profile(self, name: str) -> Profile:
        from pydantic import TypeAdapter, ValidationError

        table = self.tables[name]
        _refuse(self.path, list(_shape_faults(table, f"profiles.{name}")))
        try:
            services = {service: self._service(service, table) for service in _SERVICES if service in table}
            packed = "environment" in services.get("yarn", {})
            return TypeAdapter(Profile).validate_python(
                {
                    "name": name,
                    "python": table.get("python", f"{ENVIRONMENT_NAME}/bin/python" if packed else "python3"),
                    "shared": table.get("shared", True),
                    **services,
                }
            )
        except ValidationError as error:
            faults = [_plain(fault, name) for fault in error.errors(include_input=False)]
        raise _error(self.path, faults)

    def _service(self, service: str, profile: Table) -> Table:
        """One service's table, with what it inherits, and with short spellings written out."""
        inherited = {key: profile[key] for key in _COMMON_KEYS if key in profile}
        own = profile[service]
        if service == "hive":
            inherited.pop("hosts", None)
            if inherited.pop("kerberos", None) is True:
                inherited["auth"] = "kerberos"
            if "password_env" in own:
                inherited["auth"] = "password"
            if not own.get("tls"):
                inherited.pop("ca_file", None)
            if str(own.get("transport")).lower() == "http":
                inherited["port"] = 10001
        table = inherited | own
        if "user" not in table and table.get("kerberos") is True:
            table["user"] = ticket_holder()
        for key, value in table.items():
            try:
                table[key] = self._spelled_out(key, value)
            except ValueError as error:
                raise _error(self.path, [f"[{service}] `{key}`: {error}"]) from None
        return table

    def _spelled_out(self, key: str, value: object) -> object:
        match key, value:
            case "urls", str(url):
                return [url]
            case "submit" | "streaming_command", str(command):
                return shlex.split(command)
            case "auth" | "transport", str(word):
                return word.lower()
            case "conf" | "hosts", dict(table):
                return dict(_flattened(table))
            case "ca_file" | "environment", str(file) if not file.startswith("hdfs://"):
                path = self.path.parent / Path(file).expanduser()
                if not path.is_file():
                    raise ValueError(f"there is no file {path}")
                return str(path)
        return value


def _flattened(table: Table, prefix: str = "") -> Iterator[tuple[str, object]]:
    """TOML reads an unquoted `a.b = 1` as nested tables; for a property or a host it is one name."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value).lower() if isinstance(value, bool) else value


def _shape_faults(table: Table, where: str) -> Iterator[str]:
    yield from _unknown_keys(table, (*_SERVICES, *_COMMON_KEYS, "python", "shared"), f"[{where}]")
    if "hdfs" not in table:
        yield f"[{where}.hdfs] is missing: jobs and tables both keep their files there"
    for service, settings in _SERVICES.items():
        if isinstance(own := table.get(service, {}), dict):
            yield from _unknown_keys(
                own, [field.name for field in dataclasses.fields(settings)], f"[{where}.{service}]"
            )
        else:
            yield f"`{service}` should be a table: [{where}.{service}]"


def _unknown_keys(table: Table, known: Iterable[str], where: str) -> Iterator[str]:
    known = sorted(known)
    for key in table:
        if key in known:
            continue
        if key == "password":
            advice = "secrets stay out of this file, so name an environment variable in Hive's `password_env`"
        elif close := nearest(key, known):
            advice = f"did you mean `{close}`?"
        else:
            advice = f"the keys are {', '.join(known)}"
        yield f"{where} has an unknown key `{key}`: {advice}"


def _plain(fault: Mapping[str, Any], profile: str) -> str:
    place = ".".join(map(str, ("profiles", profile, *fault["loc"])))
    if fault["type"] == "value_error":
        return f"[{place}] {fault['ctx']['error']}"
    return f"`{place}` {_PLAIN_WORDS.get(fault['type'], fault['msg'].removeprefix('Input '))}"


def _refuse(path: Path, faults: list[str]) -> None:
    if faults:
        raise _error(path, faults)


def _error(path: Path, faults: list[str]) -> ProfileError:
    return ProfileError("\n  ".join([f"{path} needs correcting:", *faults]))
