"""From the bare facts of a failed task to an error that says what happened and what to do."""

import os
import re
import signal

from workbench.streaming.commands import FUNCTION_BUNDLE, split_command
from workbench.streaming.engine import TaskFailure
from workbench.streaming.failures import TaskError, TaskLimitError
from workbench.streaming.job import Job
from workbench.streaming.stages.task.failure import PAST_A_LIMIT

_SHOWN_LINES = 40
_SHOWN_WIDTH = 500
_TASK_FOLDER = re.compile(r"/[^\s\"']*/(?:container_\w+|filecache/\d+|cache-\d+)/(?:\./)?")
_PYTHON_2 = re.compile(
    r"Missing parentheses in call to '(print|exec)'|multiple exception types must be parenthesized"
    r"|Lambda expression parameters cannot be parenthesized|leading zeros in decimal integer literals"
    r"|name '(xrange|unicode|basestring|raw_input|long|unichr|reload)' is not defined"
    r"|no attribute '(iteritems|iterkeys|itervalues|has_key|maxint|setdefaultencoding)'"
    r"|No module named '(cPickle|cStringIO|StringIO|urllib2|ConfigParser)'"
    r"|^\s+print *>>|^\s+except \w+, *\w+:.*\n(.*\^.*\n)?NameError"
    r"|^\s+(print\s+[^(\s]|raise \w+,|.* <> ).*\n(.*\^.*\n)?SyntaxError",
    re.MULTILINE,
)
_SHIP = "files=[...] in Python, -files on the command line"
_HADOOP_REASONS = {
    r"task timeout set: ([\d.]+)s|Timed out after (\d+) secs": (
        "It read, printed and reported nothing for {0} seconds. If it needs longer, raise mapreduce.task.timeout "
        "(in milliseconds), or have it write `reporter:status:...` lines to its standard error."
    ),
    r"Too many counter(?:s| groups): \d+ max=\d+": (
        "Hadoop allows a job 120 counters in 50 groups. Count by key in the job's output instead."
    ),
    r"beyond (?:the )?'?(?i:physical|virtual)'? memory limit|Java heap space": (
        "It ran out of memory. Raise mapreduce.map.memory.mb or mapreduce.reduce.memory.mb."
    ),
    r"Type mismatch in key from map": (
        "With no mapper command, Hadoop's key types don't fit this input format and reducer. Use `cat` as the mapper."
    ),
    r"wrong value class": (
        "A combiner's output is read as the reducer's is, so with a combiner, stream.map.output and "
        "stream.reduce.output must be the same."
    ),
}
_STOPPED_READING = (
    "It ended before it had read all its input, which Hadoop counts as a failure. "
    "Read to the end: `sed -n 1,10p` does, where `head` doesn't."
)


def diagnose(failure: TaskFailure, job: Job, *, subject: str | None = None) -> TaskError:
    """`job` is as the user gave it."""
    command = job.stages.get(failure.stage)
    if FUNCTION_BUNDLE in (command or ""):
        command = None
        if failure.stderr.rstrip().rpartition("\n")[2].startswith("The combiner was given"):
            failure.stage = "combiner"  # A function combines inside the mapper's process.
    heading = f"The {subject or failure.stage} failed{_ending(failure.exit_code)}" + (
        f": {command}" if command else "."
    )
    place = f"Task {failure.task}" + (f", reading {failure.input_file}" if failure.input_file else "")
    log = _TASK_FOLDER.sub("", failure.stderr)
    paragraphs = [heading if subject else f"{heading}\n{place}", _tail(log), _advice(failure, log, job, command or "")]
    kind = TaskLimitError if command is None and f"\n{PAST_A_LIMIT}" in f"\n{log}" else TaskError
    return kind("\n\n".join(filter(None, paragraphs)), failure)


def _ending(exit_code: int | None) -> str:
    if exit_code is None:
        return ""
    if exit_code - 128 in set(map(int, signal.Signals)):
        return f" with exit code {exit_code} ({signal.Signals(exit_code - 128).name})"
    return f" with exit code {exit_code}"


def _tail(log: str) -> str:
    lines = [line for line in log.rstrip().splitlines() if not line.startswith(("log4j:", "SLF4J:"))]
    shown = [line if len(line) <= _SHOWN_WIDTH else f"{line[:_SHOWN_WIDTH]}..." for line in lines[-_SHOWN_LINES:]]
    if len(lines) > len(shown):
        shown.insert(0, f"[{len(lines) - len(shown):,} earlier lines are in this error's `stderr`]")
    return "\n".join(shown)


def _advice(failure: TaskFailure, log: str, job: Job, command: str) -> str:
    for pattern, advice in _HADOOP_REASONS.items():
        if match := re.search(pattern, failure.diagnostics):
            return advice.format(*filter(None, match.groups()))
    if match := re.search(r'Cannot run program "(.*?)".*?error=(\d+),? ?(.*)', failure.diagnostics):
        program = _TASK_FOLDER.sub("", match[1])
        return _not_found(program, job) if match[2] == "2" else f"{program} cannot be started: {match[3]}."
    if not failure.exit_code:
        if re.search("Broken pipe|Stream closed|subprocess exited successfully", failure.diagnostics):
            return _STOPPED_READING
        return "\n".join(line for line in failure.diagnostics.strip().splitlines()[:3] if not line.startswith("\tat "))
    return _script_advice("\n".join(log.splitlines()[-_SHOWN_LINES:]) + "\n", job, command, failure.exit_code)


def _script_advice(log: str, job: Job, command: str, exit_code: int) -> str:
    """`command` is empty for a function."""
    words = split_command(command)
    if command and _PYTHON_2.search(log):
        return (
            "This looks like Python 2, and the task ran Python 3. Port the script, or name another interpreter: "
            'python="python2" in Python, -python python2 on the command line.'
        )
    if match := re.search(r"ModuleNotFoundError: No module named '([\w]+)", log):
        folders = [".", *(os.path.dirname(item.source) for item in job.shipped if not item.remote)]
        candidates = (os.path.join(folder, match[1] + suffix) for folder in folders for suffix in (".py", ""))
        if module := next(filter(os.path.exists, candidates), None):
            return f"A task sees only the files shipped with it. Ship {os.path.normpath(module)} too: {_SHIP}."
        return f"Install {match[1]} for the Python that tasks run, or ship it with the job: {_SHIP}."
    if match := re.search(r"can't open file '(.+?)'|No such file or directory: '([^/].*?)'", log):
        return f"A task sees only the files shipped with it. Ship {match[1] or match[2]}: {_SHIP}."
    if command and "UnicodeDecodeError" in log:
        return "The input is not all UTF-8. Read `sys.stdin.buffer`, or set PYTHONIOENCODING in the job's environment."
    if {"|", ">", "<", "&&"} & set(words):
        return 'Commands run without a shell. For a pipeline or a redirection, write `bash -c "..."`.'
    if exit_code == 1 and not log.strip() and words and words[0].endswith("grep"):
        return "grep exits with 1 when nothing matches. Set stream.non.zero.exit.is.failure=false to accept that."
    if exit_code == 128 + signal.SIGKILL:
        return "The system killed it, most likely for using too much memory."
    return ""


def _not_found(program: str, job: Job) -> str:
    if any(item.name == program for item in job.shipped):
        return f"The interpreter that the first line of {program} names is not installed where tasks run."
    if os.path.isfile(program) and not os.path.isabs(program):
        return f"A task sees only the files shipped with it. Ship {program}: {_SHIP}."
    return f"The program {program} was not found: it is neither shipped with the job nor installed where tasks run."
