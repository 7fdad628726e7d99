"""The object that users hold, and the only place that chooses a back end."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from workbench.errors import ProfileError, brief_interrupt
from workbench.home import home_dir
from workbench.progress import Progress, silent
from workbench.saving import record, save
from workbench.settings import Profile
from workbench.storage.directory import DirectoryStore
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import AnyPath
from workbench.storage.scratch import Scratch

if TYPE_CHECKING:
    import pandas as pd

    from workbench.hive.client import Hive
    from workbench.hive.table import Table
    from workbench.movielens.loading import DataSet
    from workbench.streaming.inspection.check import CheckReport
    from workbench.streaming.inspection.trace import Trace
    from workbench.streaming.request import Paths, Stage, StreamRequest
    from workbench.streaming.result import JobResult
    from workbench.streaming.runner import JobRunner


class Session:
    """Files, jobs and SQL on one profile. Each service is first contacted when it is first used."""

    def __init__(self, profile: Profile, *, progress: Progress = silent) -> None:
        self.profile = profile
        self._progress = progress
        self._home = home_dir()
        self._catalog = self._home / "catalog.sqlite"
        self._resources = ExitStack()
        if profile.hdfs is None:
            from workbench.hive.embedded.workspace import recover

            self.fs = FileSystem(DirectoryStore(self._home / "files"), locks=self._home / "locks")
            recover(self.fs, self._catalog)  # A job may be the first to read a table whose writer was killed.
        else:
            from workbench.storage.webhdfs import WebHdfsStore

            self.fs = FileSystem(WebHdfsStore(profile.hdfs), locks=self._home / "locks")
        self.scratch = Scratch(self.fs)
        self._resources.callback(self.scratch.close)
        self._back_end = "embedded" if profile.hdfs is None else "Hadoop and Hive"
        record("profile", name=profile.name, back_end=self._back_end)

    @cached_property
    def jobs(self) -> JobRunner:
        from workbench.streaming.engine import Engine
        from workbench.streaming.runner import JobRunner

        engine: Engine
        if self.profile.hdfs is None:
            from workbench.streaming.embedded.engine import EmbeddedEngine

            engine = EmbeddedEngine(self.fs)
        elif self.profile.yarn is None:
            raise ProfileError(f"Profile {self.profile.name!r} has no `yarn` section, so it cannot run jobs.")
        else:
            from workbench.streaming.yarn.engine import YarnEngine

            engine = YarnEngine(self.profile, self.fs, self.scratch)
        runner = JobRunner(self.fs, engine, python=self.profile.python, scratch=self.scratch, progress=self._progress)
        self._resources.callback(runner.close)
        return runner

    @cached_property
    def hive(self) -> Hive:
        from workbench.hive.client import Hive
        from workbench.hive.engine import SqlEngine

        engine: SqlEngine
        python = self.profile.python
        if self.profile.hdfs is None:
            from workbench.hive.embedded.engine import EmbeddedEngine

            engine = EmbeddedEngine(self.fs, self._catalog, python=python, progress=self._progress)
        elif self.profile.hive is None:
            raise ProfileError(f"Profile {self.profile.name!r} has no `hive` section, so it cannot run SQL.")
        else:
            from workbench.hive.server.engine import ServerEngine

            engine = ServerEngine(self.profile.hive, self.fs, self.scratch, python=python, progress=self._progress)
        hive = Hive(engine, self.fs, self.scratch, self.profile.hive.database if self.profile.hive else "default")
        self._resources.callback(hive.close)
        return hive

    def load_movielens(
        self, name: str = "ml-sample", source: AnyPath | None = None, *, rows: int | None = None
    ) -> DataSet:
        """Put a MovieLens release in the file system, with a database of external tables over it.

        `source` is a local zip or folder to use instead of the download. `rows` sizes `synthetic`.
        """
        from workbench.movielens.loading import load

        owner = self.fs.user if self.profile.shared else None
        data = load(self.fs, self.hive, name, source=source, rows=rows, owner=owner, progress=self._progress)
        record("data", name=data.name, origin=data.origin, rows=data.rows)
        return data

    def stream(
        self,
        mapper: Stage | None = None,
        reducer: Stage | None = None,
        *,
        input: Paths,
        output: AnyPath | None = None,
        combiner: Stage | None = None,
        mappers: int | None = None,
        reducers: int | None = None,
        files: Paths = (),
        archives: Paths = (),
        conf: Mapping[str, object] | None = None,
        env: Mapping[str, str] | None = None,
        name: str | None = None,
        partitioner: str | None = None,
        input_format: str | None = None,
        python: str | None = None,
        overwrite: bool = False,
    ) -> JobResult:
        """Run a Hadoop Streaming job. A stage is a script's path, a command or a function.

        With no reducer the mapper's output is only sorted; `reducers=0` leaves it as it is.
        With no `output` the result goes to scratch space, and lasts as long as the session.
        """
        from workbench.streaming.request import StreamRequest

        request = StreamRequest(
            mapper=mapper,
            reducer=reducer,
            input=input,
            output=output,
            combiner=combiner,
            mappers=mappers,
            reducers=reducers,
            files=files,
            archives=archives,
            conf=conf,
            env=env,
            name=name,
            partitioner=partitioner,
            input_format=input_format,
            python=python,
            overwrite=overwrite,
        )
        return self._run(request)

    def stream_frames(
        self, mapper: Callable[..., Any] | None = None, reducer: Callable[..., Any] | None = None, **options: Any
    ) -> JobResult:
        """`stream` with `DataFrame -> DataFrame` stages. `columns` names the input's, and `key` those to group by."""
        from workbench.streaming.stages.frames import frame_request

        return self._run(frame_request(self.fs, mapper, reducer, **options))

    def trace(self, mapper: Stage | None = None, reducer: Stage | None = None, **options: Any) -> Trace:
        """Show a few records going through split, map, shuffle and reduce. Takes `stream`'s arguments."""
        from workbench.streaming.inspection.trace import trace

        return trace(self.fs, mapper, reducer, **options)

    def check_job(self, mapper: Stage | None = None, reducer: Stage | None = None, **options: Any) -> CheckReport:
        """Tell whether a job's answer depends on how Hadoop happens to run it. Takes `stream`'s arguments."""
        from workbench.streaming.inspection.check import check_job

        return check_job(self.fs, mapper, reducer, **options)

    def sql(
        self, text: str, params: Mapping[str, object] | None = None, *, variables: Mapping[str, str] | None = None
    ) -> pd.DataFrame | None:
        """Run HiveQL statements and return the last one's rows. `%(name)s` binds `params[name]`."""
        with brief_interrupt("The statement was cancelled."):
            return self.hive.sql(text, params, variables=variables)

    def use(self, data: DataSet | str) -> None:
        """Make a data set's database, or a named one, current."""
        self.hive.use(data.database if hasattr(data, "database") else data)

    def create_table(
        self, name: str, location: AnyPath, columns: Mapping[str, str], *, overwrite: bool = False, **options: Any
    ) -> Table:
        """Put an external table over a directory or a job's output. `overwrite` never deletes data."""
        return self.hive.create_table(name, location, columns, overwrite=overwrite, **options)

    def write_table(self, name: str, frame: pd.DataFrame, *, overwrite: bool = False) -> Table:
        """Store a DataFrame as a Hive table."""
        return self.hive.write_table(name, frame, overwrite=overwrite)

    def load_table(self, name: str, path: AnyPath, *, overwrite: bool = False, **options: Any) -> Table:
        """Store a local CSV, TSV or Parquet file as a typed table that jobs can read too."""
        table = self.hive.load_table(name, path, overwrite=overwrite, **options)
        record("data", name=name, origin=f"The file {Path(path).name}.", rows={})
        return table

    def tables(self) -> pd.DataFrame:
        """List the tables and views."""
        return self.hive.tables()

    def save(self, frame: pd.DataFrame, name: str) -> None:
        """Show a result table. In a report run, also write it as `name.parquet` and `name.csv`."""
        save(frame, name)

    def close(self) -> None:
        """End the Hive session and idle task processes, and remove this session's scratch space."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<workbench session: profile {self.profile.name!r}, {self._back_end}>"

    def _run(self, request: StreamRequest) -> JobResult:
        with brief_interrupt("The job was killed."):
            result = self.jobs.stream(request)
        record("job", name=request.name or "streaming job", seconds=result.elapsed)
        return result
