"""Running Hadoop's Java client: here, over `ssh`, or through `docker exec`.

The prefix is only ever asked to run `sh`. The script arrives on standard input, so that users' text is
quoted once, for a POSIX shell, whatever the prefix would have done to arguments.
"""

import posixpath
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress

from workbench.errors import ServiceError
from workbench.settings import YarnSettings
from workbench.streaming.failures import SubmissionError

_REACHED = "workbench-reached-the-shell"
_NO_JAR = "workbench-found-no-streaming-jar"
_COMMAND_NOT_FOUND = (126, 127)
_PATIENCE = 5
"""A submission makes many calls, so it may take this many times the profile's `timeout`."""

# The cluster's own jar, since its version must match: Apache's layout, then Bigtop's and EMR's, then Cloudera's.
_FIND_JAR = """
script=$(command -v "$hadoop") || exit 127
installed=$(dirname "$(dirname "$(readlink -f "$script")")")
for jar in "$installed"/share/hadoop/tools/lib/hadoop-streaming*.jar \\
    "$HADOOP_HOME"/share/hadoop/tools/lib/hadoop-streaming*.jar \\
    "$installed"/../hadoop-mapreduce/hadoop-streaming*.jar "$installed"/lib/hadoop-mapreduce/hadoop-streaming*.jar \\
    "$HADOOP_MAPRED_HOME"/hadoop-streaming*.jar /usr/lib/hadoop-mapreduce/hadoop-streaming*.jar \\
    /usr/hdp/current/hadoop-mapreduce-client/hadoop-streaming*.jar ""; do
  case $jar in *-sources.jar | *-tests.jar) continue ;; esac
  [ -f "$jar" ] && break
done
"""

# One compound command, so the shell reads all of it first. The end of input then means that we have gone:
# neither ssh nor docker passes a signal on. Java reads its arguments in the locale's encoding.
_SCRIPT = """{{
echo {reached}
LC_ALL=$(locale -a 2>/dev/null | grep -i -E '^(C|en_US)[.]utf-?8$' | head -n 1)
export LC_ALL="${{LC_ALL:-C.UTF-8}}"
{preparation}
exec 3<&0
{command} 3<&- &
client=$!
{{ read -r _ <&3; kill -9 $client; }} >/dev/null 2>&1 &
watcher=$!
wait $client 2>/dev/null
status=$?
kill $watcher 2>/dev/null
exit $status
}}
"""


def submit(settings: YarnSettings, arguments: Sequence[str]) -> None:
    """Hand a streaming job to YARN. However this ends, the client is no longer running."""
    script = _script(settings, [*arguments, "-background"])
    command = [*_interactive(settings.submit), "sh"]
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
            )
        except OSError as error:
            raise ServiceError(f"Cannot run {command[0]!r}, the profile's `submit`: {error.strerror}.") from None
        status = _feed(process, script, seconds=_PATIENCE * settings.timeout)
        output.seek(0)
        text = output.read().decode(errors="replace")
    if status != 0 or _REACHED not in text:
        raise _failure(settings, status, text)


def _script(settings: YarnSettings, arguments: Sequence[str]) -> bytes:
    preparation = [] if settings.kerberos else [f"export HADOOP_USER_NAME={shlex.quote(settings.user)}"]
    if settings.streaming_command:
        program = shlex.join(settings.streaming_command)
    else:
        program = '"$hadoop" jar "$jar"'
        preparation += [
            'PATH="$PATH:$HADOOP_HOME/bin"',
            f"hadoop={shlex.quote(settings.hadoop)}",
            f"jar={shlex.quote(settings.streaming_jar)}" if settings.streaming_jar else _FIND_JAR,
            f'[ -f "$jar" ] || {{ echo {_NO_JAR}; exit 1; }}',
        ]
    command = f"{program} {shlex.join(arguments)}"
    return _SCRIPT.format(reached=_REACHED, preparation="\n".join(preparation), command=command).encode()


def _interactive(prefix: Sequence[str]) -> list[str]:
    """`docker exec` and its like pass standard input on only when asked to."""
    words = list(prefix)
    is_container_tool = any(posixpath.basename(word) in ("docker", "podman", "kubectl") for word in words[:2])
    if is_container_tool and "exec" in words:
        words = ["-i" if word in ("-it", "-ti") else word for word in words]
        words.insert(words.index("exec") + 1, "-i")
    return words


def _feed(process: subprocess.Popen[bytes], script: bytes, *, seconds: float) -> int | None:
    """The exit status, or None if time ran out."""
    assert process.stdin is not None
    try:
        with suppress(BrokenPipeError):
            process.stdin.write(script)
            process.stdin.flush()
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with suppress(BrokenPipeError):
            process.stdin.close()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _failure(settings: YarnSettings, status: int | None, output: str) -> ServiceError | SubmissionError:
    where = f"through `{shlex.join(settings.submit)}`" if settings.submit else "on this machine"
    said = _gist(output.replace(_REACHED, ""))
    if _REACHED not in output:
        advice = "It must lead to a shell without asking for anything: for ssh, use a key and a known host."
        return ServiceError(f"Cannot submit jobs {where}: {said}\n{advice}", detail=output)
    if status is None:
        advice = "Check that its own configuration leads to the NameNode and the ResourceManager."
        return ServiceError(f"Hadoop's client {where} did not finish in time: {said}\n{advice}", detail=output)
    if _NO_JAR in output:
        return ServiceError(f"No streaming jar was found {where}. Give its path in the profile's `streaming_jar`.")
    if status in _COMMAND_NOT_FOUND:
        program = (*settings.streaming_command, settings.hadoop)[0]
        advice = "Give its full path in the profile's `hadoop`, or set `submit` to reach a machine that has it."
        return ServiceError(f"Cannot run `{program}` {where}. {advice}", detail=output)
    error = SubmissionError(f"Hadoop refused the job: {said}{_advice(said)}", detail=output)
    error.exit_status = status or 1
    return error


def _gist(output: str) -> str:
    """The client's own complaint, without its log prefix, Java class names, stack or usage text."""
    lines = [line for line in output.splitlines() if line.strip() and not line.startswith(("\t", "Try -help"))]
    complaints = [line for line in lines if re.search(r"\bERROR\b|^Exception in thread|^-\w+ : ", line)]
    line = (complaints or lines[::-1] or ["it printed nothing"])[0]
    line = re.sub(r'^.*?(\bERROR\b.*?(: | - )|Exception in thread "main" )', "", line)
    return re.sub(r"Error [Ll]aunching job ?[:,] ?|(\w+\.)+\w+(Exception|Error): ", "", line).strip()


def _advice(complaint: str) -> str:
    for pattern, advice in (
        ("unknown queue|non-leaf queue|cannot submit applications to queue", "Set `queue` in the profile to yours."),
        ("Invalid resource request", "The nodes have too little memory: lower yarn.app.mapreduce.am.resource.mb."),
        ("Permission denied", "Set `user` in the profile, or ask the cluster's administrator for access."),
        ("authenticate via|valid credentials|SIMPLE authentication", "Run `kinit` on the machine that submits."),
    ):
        if re.search(pattern, complaint):
            return f"\n{advice}"
    return ""
