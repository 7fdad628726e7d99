"""Starts a TRANSFORM script on a Hive node, in a folder that holds only its own session's files.

This is the `__main__` of a zip file that carries those files. It runs on the node's Python, without the package.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import zipfile

KEPT_ERROR_BYTES = 4096


def main(bundle: str) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="workbench-transform-") as folder:
        work = unpack(bundle, folder)
        with open(os.path.join(folder, "task.json"), encoding="utf-8") as file:
            task = json.load(file)
        words, report = task["words"], task["report"]
        search = os.pathsep.join([work, os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
        environment = dict(os.environ, PATH=search, PWD=work, PYTHONPATH=work)
        environment.pop("PYTHONUNBUFFERED", None)
        try:
            script = subprocess.Popen(words, cwd=work, env=environment, stderr=subprocess.PIPE)
        except OSError as error:
            return fail(report, f"Cannot run {words[0]}: {error.strerror}. Was it added with ADD FILE?".encode())
        if os.path.isdir(os.path.dirname(report)):
            threading.Thread(target=end_with_client, args=(task["client"], script), daemon=True).start()
        tail = b""
        while script.stderr and (piece := os.read(script.stderr.fileno(), 65536)):
            sys.stderr.buffer.write(piece)
            sys.stderr.buffer.flush()
            tail = (tail + piece)[-KEPT_ERROR_BYTES:]
        if script.wait():
            return fail(report, tail.replace(f"{work}/".encode(), b"") + b"(exit status %d)" % script.returncode)
    return 0


def end_with_client(client: int, script: "subprocess.Popen[bytes]") -> None:
    """A server on the client's own machine would leave the script running after the client was killed."""
    while True:
        time.sleep(1)
        try:
            os.kill(client, 0)
        except PermissionError:
            continue
        except ProcessLookupError:
            script.kill()
            return


def unpack(bundle: str, folder: str) -> str:
    work, archives = os.path.join(folder, "files"), os.path.join(folder, "archives")
    with zipfile.ZipFile(bundle) as contents:
        for member in contents.namelist():
            os.chmod(contents.extract(member, folder), 0o700)
    for name in os.listdir(archives):
        shutil.unpack_archive(
            os.path.join(archives, name), os.path.join(work, name), "zip" if name.endswith(".jar") else None
        )
    return work


def fail(report: str, message: bytes) -> int:
    """Hive passes on no error output. The client can still have it, if it is on this machine."""
    if os.path.isdir(os.path.dirname(report)) and os.access(os.path.dirname(report), os.W_OK):
        with open(report, "wb") as file:
            file.write(message)
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[0]))
