"""`workbench script`, which takes the arguments of `pydoop script`."""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import workbench
from workbench.streaming.commands import FUNCTION_BUNDLE

_IGNORED_FLAGS = ["home", "env", "ld-path", "pypath", "path"]


def main(arguments: list[str]) -> int:
    given = _parser().parse_args(arguments)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin beside the mappers.

    from workbench.streaming.arguments import hadoop_command, read_configuration
    from workbench.streaming.display import job_text
    from workbench.streaming.request import to_job
    from workbench.streaming.stages.functions import as_commands
    from workbench.streaming.stages.pydoop import script_request
    from workbench.streaming.staging import stage

    request = script_request(
        given.module,
        input=given.input,
        output=given.output,
        map_fn=given.map_fn,
        reduce_fn=given.reduce_fn,
        combine_fn=given.combine_fn,
        separator=given.kv_separator,
        python_zips=given.python_zip,
        reducers=given.num_reducers,
        conf=dict([*(read_configuration(given.hadoop_conf) if given.hadoop_conf else []), *given.job_conf]),
        env=dict(given.set_env),
        name=given.job_name,
        files=given.upload_file_to_cache,
        archives=given.upload_archive_to_cache,
        python=given.python_program,
        input_format=given.input_format,
    )
    with workbench.connect() as session:
        if given.pretend:
            job = to_job(as_commands(request, _keep_bundle), session.fs, given.output)
            with tempfile.TemporaryDirectory() as folder:
                staged = stage(job, session.fs, session.profile.python, Path(folder, "staged"))
            print(hadoop_command(replace(staged, shipped=job.shipped)))
        else:
            print(job_text(session.jobs.stream(request)), file=sys.stderr)
    return 0


def _keep_bundle(bundle: bytes) -> Path:
    """Left for the printed command to ship."""
    path = Path(tempfile.mkdtemp(prefix="workbench-script-"), FUNCTION_BUNDLE)
    path.write_bytes(bundle)
    return path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="workbench script",
        description="Run a module's mapper(key, text, writer) and reducer(key, values, writer), as pydoop does.",
    )
    add = parser.add_argument
    add("module", metavar="MODULE", help="a Python file on this machine")
    add("input", metavar="INPUT", help="a path or glob in the profile's file system")
    add("output", metavar="OUTPUT", help="a directory that is not there yet")
    add("-m", "--map-fn", metavar="NAME", default="mapper", help="default: mapper")
    add("-r", "--reduce-fn", metavar="NAME", default="reducer", help="default: reducer")
    add("-c", "--combine-fn", "--combiner-fn", metavar="NAME", help="default: none")
    add("-t", "--kv-separator", metavar="TEXT", default="\t", help="between key and value in the output; default: tab")
    add("--num-reducers", metavar="N", type=int, help="0 for a map-only job")
    add("-D", "--job-conf", metavar="K=V", type=_setting, action="append", default=[], help="a job property")
    add("--job-name", metavar="NAME")
    add("--set-env", metavar="K=V", type=_setting, action="append", default=[], help="a variable for the tasks")
    add("--upload-file-to-cache", metavar="FILE", action="append", default=[], help="put in each task's folder")
    add("--upload-archive-to-cache", metavar="FILE", action="append", default=[], help="unpacked there")
    add("--python-zip", metavar="ZIP", action="append", default=[], help="modules that the tasks can import")
    add("--python-program", metavar="PYTHON", help="the tasks' interpreter, if not the profile's")
    add("--input-format", metavar="CLASS")
    add("--hadoop-conf", metavar="FILE", help="job properties as Hadoop's XML")
    add("--pretend", action="store_true", help="print the Hadoop command and run nothing")
    add("--log-level", metavar="LEVEL", help="accepted, with no effect")
    for name in _IGNORED_FLAGS:
        add(f"--no-override-{name}", action="store_true", help="accepted, with no effect")
    return parser


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value
