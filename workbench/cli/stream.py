"""`workbench stream`: the command line of `hadoop jar hadoop-streaming.jar`."""

import os
import sys

import workbench
from workbench.errors import JobError, ServiceError
from workbench.streaming.arguments import parse_arguments
from workbench.streaming.failures import MissingCacheFileError, SubmissionError

USAGE = """\
Usage: workbench stream -input PATH... -output DIRECTORY [OPTIONS]

Runs a Hadoop Streaming job on the profile. Options are Hadoop's, in any order.

  -input PATH...          Files, directories or patterns to read
  -output DIRECTORY       Where the part files go; it must not exist yet
  -mapper COMMAND         Reads the input's lines and prints KEY<tab>VALUE
  -combiner COMMAND       Shrinks each mapper's sorted output
  -reducer COMMAND        Reads the sorted lines; or `aggregate`, or NONE
  -numReduceTasks N       1 by default; 0 for a map-only job
  -file PATH...           Ship these files to each task's directory
  -files A,B#ALIAS        The same, also from hdfs:///PATH
  -archives A.zip#ALIAS   Ship and unpack
  -cmdenv NAME=VALUE      Set an environment variable in the tasks
  -D PROPERTY=VALUE       Set a job property; -conf FILE reads several
  -partitioner CLASS      Such as KeyFieldBasedPartitioner
  -inputformat CLASS      Such as KeyValueTextInputFormat or NLineInputFormat
  -io keyonlytext         Pass whole lines as keys
  -lazyOutput             Write no empty part files

Besides Hadoop's:
  -overwrite              Replace an earlier job's output, once this job has succeeded
  -python PROGRAM         Run Python scripts with this interpreter, not the profile's

Exit status: 0 on success; 1 for a usage error or a failed job; 5 for a missing input or an existing output.
"""


def main(arguments: list[str]) -> int:
    if not arguments or {"-help", "--help", "-info"} & set(arguments) or arguments == ["-h"]:
        print(USAGE, end="", file=sys.stdout if arguments else sys.stderr)
        return 0 if arguments else 1
    command = parse_arguments(arguments)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin beside the mappers.
    try:
        with workbench.connect() as wb:
            for item in command.cached:
                if not wb.fs.exists(item.source):
                    raise MissingCacheFileError(f"Cannot ship {item.source}: it does not exist in the file system.")
            result = wb.jobs.run(command.job, overwrite=command.overwrite)
    except JobError:
        raise
    except (OSError, ServiceError) as error:
        raise SubmissionError(str(error)) from error  # For Hadoop's exit status after any other I/O error.
    # On standard error, as Hadoop's client prints them.
    print(f"Job {result.job_id} completed successfully in {result.elapsed:.2f} s", file=sys.stderr)
    for group, counters in result.counters.items():
        print(f"\t{group}", *(f"\t\t{name}={value}" for name, value in counters.items()), sep="\n", file=sys.stderr)
    print(f"Output directory: {result.output}", file=sys.stderr)
    return 0
