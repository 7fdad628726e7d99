"""The checks, in the order in which they depend on each other."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from workbench.doctor.findings import Fault, Finding, explain
from workbench.doctor.scheduling import describe_nodes, impatience
from workbench.errors import WorkbenchError
from workbench.progress import silent
from workbench.session import Session
from workbench.settings import Profile
from workbench.streaming.commands import join_command

OUR_PYTHON = "{}.{}".format(*sys.version_info)
_ROWS = b"a\t1\nb\t2\na\t3\n"
_PROBE = Path(__file__).with_name("probe.sh")


def examine(profile: Profile) -> Iterator[Finding]:
    """Leaves nothing behind: all that it writes is scratch."""
    with closing(_Examination(profile)) as examination:
        yield from examination.findings()


class _Examination:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._wb = Session(profile, progress=impatience(profile.yarn) if profile.yarn else silent)
        self._folder = self._wb.scratch.new_path("doctor")
        self._job_said: dict[str, str] = {}

    def findings(self) -> Iterator[Finding]:
        embedded = self._profile.hdfs is None
        absent = {service for service in ("yarn", "hive") if not embedded and not getattr(self._profile, service)}
        checks: dict[str, tuple[Callable[[], str], set[str]]] = {
            "files": (self._files, set()),
            "write": (self._write, {"files"}),
            "yarn": (self._yarn, set()),
            "job": (self._job, {"write", "yarn"}),
            "python": (self._python, {"job"}),
            "hive": (self._hive, set()),
            "query": (self._query, {"write", "hive"}),
        }
        unmet: set[str] = set()
        for name, (check, needs) in checks.items():
            if name == "yarn" and embedded:
                continue
            if name in absent:
                finding = Finding(name, "skipped", f"The profile has no `{name}` section.")
            elif needs & unmet:
                finding = Finding(name, "skipped", f"It needs `{min(needs & unmet)}`.")
            else:
                finding = self._attempt(name, check)
            if finding.verdict != "ok":
                unmet.add(name)
            yield finding

    def close(self) -> None:
        self._wb.close()

    def _attempt(self, name: str, check: Callable[[], str]) -> Finding:
        try:
            return Finding(name, "ok", check())
        except (WorkbenchError, OSError) as error:
            return Finding(name, "FAILED", explain(error, self._profile))

    def _files(self) -> str:
        self._wb.fs.stat("/")
        return f"Reached {'HDFS' if self._profile.hdfs else 'the embedded file system'} as {self._wb.fs.user}."

    def _write(self) -> str:
        self._wb.fs.write_bytes(f"{self._folder}/rows", _ROWS)
        if self._wb.fs.read_bytes(f"{self._folder}/rows") != _ROWS:
            raise Fault("A file read back differs from what was written.", "check any proxy in front of WebHDFS.")
        return f"Wrote a file under {self._wb.fs.home} and read it back."

    def _yarn(self) -> str:
        assert self._profile.yarn is not None
        return describe_nodes(self._profile.yarn)

    def _job(self) -> str:
        """The mapper is a shell script, so that it runs where there is no Python and can say so."""
        mapper = join_command(["sh", _PROBE.name, self._profile.python])
        job = self._wb.stream(mapper, "cat", input=self._folder, files=[_PROBE], mappers=1, name="workbench doctor")
        lines = [line.decode().rstrip("\n").partition("\t") for line in self._wb.fs.lines(job)]
        self._job_said = {key: value for key, _, value in lines}
        if self._job_said.get("bytes") != str(len(_ROWS)):
            raise Fault("The job ran, but did not read its input.", "check that `submit` and `urls` name one cluster.")
        if not job.counters:
            raise Fault(
                "The job ran, but JobHistory did not answer, so jobs have no counters, task timings or logs.",
                "start it with `mapred --daemon start historyserver`, and give its address in `history_server`.",
            )
        return f"Ran {job.job_id} in {job.elapsed:.1f} s."

    def _python(self) -> str:
        python, said = self._profile.python, self._job_said
        fix = (
            f"set `python` in the profile to a Python {OUR_PYTHON} that every node has, "
            "or pack one with conda-pack and name the archive in `environment`."
        )
        if not re.match(r"\d+\.\d+\.", said.get("version", "")):
            found = f" It does have {said['others'].strip()}." if said.get("others") else ""
            raise Fault(f"There is no Python at `{python}` on the node that ran the job.{found}", fix)
        if not said["version"].startswith(f"{OUR_PYTHON}."):
            raise Fault(
                f"`{python}` on the nodes is Python {said['version']}, and this is {OUR_PYTHON}. "
                "Scripts will run there, but functions cannot be sent to another version.",
                fix,
            )
        lacking = f" It lacks {said['lacks']}, which `stream_frames` needs." if said.get("lacks") else ""
        return f"Tasks run Python {said['version']} (`{python}`).{lacking}"

    def _hive(self) -> str:
        self._wb.sql("SHOW DATABASES")
        hive = self._profile.hive
        return f"Opened a session at {hive.host}:{hive.port}." if hive else "Opened the embedded catalog."

    def _query(self) -> str:
        table = self._wb.create_table("workbench_doctor", self._folder, {"letter": "STRING", "n": "INT"})
        sums = self._wb.sql("SELECT letter, SUM(n) FROM %(table)s GROUP BY letter", {"table": table})
        if sums is None or sorted(sums.to_numpy().tolist()) != [["a", 4], ["b", 2]]:
            raise Fault(
                "Hive did not see the rows that were written.", "check that `hive` and `urls` name one cluster."
            )
        return "Summed a temporary table with GROUP BY."
