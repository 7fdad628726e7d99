"""Kills a job whose client stops wanting it, even a client that was itself killed with -9."""

import dataclasses
import json
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.errors import ServiceError
from workbench.settings import YarnSettings
from workbench.streaming.yarn.rest import ENDED, YarnApi

_DISMISSED_OR_ACT = 'read -r dismissed || exec "$@"'
_SUBMISSION_GRACE = 20
"""Seconds in which a submission that was under way may still arrive."""
_OUTAGE_GRACE = 600


@contextmanager
def guarding(api: YarnApi, tag: str) -> Iterator[None]:
    """No application with `tag` outlives the block.

    A shell in a session of its own waits on a pipe. If the pipe closes with no word from us, it runs `main`.
    """
    access = dataclasses.asdict(dataclasses.replace(api.settings, conf={}, streaming_command=(), submit=()))
    rescue = [sys.executable, "-m", __name__, tag, json.dumps(access, default=str)]
    guard = subprocess.Popen(
        ["sh", "-c", _DISMISSED_OR_ACT, "workbench-job-guard", *rescue],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parents[__name__.count(".")],  # The folder that holds this copy of the package.
        start_new_session=True,
    )
    assert guard.stdin is not None
    with guard.stdin:
        try:
            yield
        except BaseException:
            try:
                _kill_tagged(api, tag, grace=0.3)
                guard.communicate(b"\n")
            except ServiceError as error:  # The guard keeps trying, and the first error is the one to raise.
                warnings.warn(f"The job with the YARN tag {tag} may still be running. {error}", stacklevel=1)
            raise
        guard.communicate(b"\n")


def _kill_tagged(api: YarnApi, tag: str, *, grace: float) -> None:
    deadline = time.monotonic() + grace
    while not (applications := api.tagged(tag)) and time.monotonic() < deadline:
        time.sleep(0.3)
    for application in applications:
        if application["state"] not in ENDED:
            api.kill(application["id"])


def main(tag: str, access: str) -> None:
    api = YarnApi(YarnSettings(**json.loads(access)))
    deadline = time.monotonic() + _OUTAGE_GRACE
    while time.monotonic() < deadline:
        with suppress(ServiceError):
            return _kill_tagged(api, tag, grace=_SUBMISSION_GRACE)
        time.sleep(2)
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
