"""The one file that travels with a job of functions: a zip that Python can run.

It holds the task runner and cloudpickle, so that nodes need neither, with the pickled stages and the user's modules.
"""

import functools
import importlib.machinery
import importlib.util
import io
import marshal
import pickle
import sys
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import cloudpickle

from workbench.streaming.commands import BUNDLE_MARK, FUNCTION_BUNDLE
from workbench.streaming.stages.pickling import pickle_with_code
from workbench.streaming.stages.task.steps import Step

SHIPPED_MODULES = ["errors.py", "limits.py", "storage/delimited.py", "streaming/stages/task/*.py"]

_STAND_IN = "from workbench.streaming.stages.task.reporting import count, status\n"
# Any Python must be able to run this far, since loading another version's functions can crash it.
_LAUNCHER = """\
import os, sys
found = "%d.%d" % sys.version_info[:2]
if ({has_bytecode} and found != "{version}") or sys.version_info < (3, 11):
    sys.exit(
        "This job was made for Python {version}, but its tasks run Python %s (%s). Name a Python {version} with "
        "`python` in the profile or python= in the call, or write the stages as scripts." % (found, sys.executable)
    )
import gc
gc.disable()
from workbench.streaming.stages.task.main import main
sys.exit(main(sys.argv[1], __loader__.get_data(os.path.join(sys.path[0], "stages.pickle"))))
"""


def command_for(stage: str) -> str:
    return f"python {FUNCTION_BUNDLE} {stage}"


def bundled(steps: Mapping[str, Step]) -> bytes:
    pickled = pickle_with_code(dict(steps))
    buffer = io.BytesIO(_runner())
    with zipfile.ZipFile(buffer, "a") as bundle:
        modules = sorted({module for step in steps.values() for module in step.imports})
        bundle.comment = BUNDLE_MARK + " ".join([str(zlib.crc32(_runner())), *modules]).encode()
        version = "{}.{}".format(*sys.version_info)
        bundle.writestr("__main__.py", _LAUNCHER.format(version=version, has_bytecode=bool(pickled.code)))
        bundle.writestr("stages.pickle", pickle.dumps(pickled.source_lines()) + pickled.data)
        sources = pickled.modules
        # A package with no `__init__.py` is found only through its folder's entry.
        for parent in sorted({parent for name in sources for parent in Path(name).parents[:-1]}):
            bundle.mkdir(str(parent))
        for name, file in sources.items():
            bundle.writestr(name, file.read_bytes())
    return buffer.getvalue()


@functools.cache
def _runner() -> bytes:
    ours, theirs = Path(__file__).parents[2], Path(cloudpickle.__file__).parent
    files = [*(file for pattern in SHIPPED_MODULES for file in ours.glob(pattern)), *theirs.glob("*.py")]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        bundle.writestr("workbench/__init__.py", _STAND_IN)
        for package in ("storage", "streaming", "streaming/stages"):
            bundle.writestr(f"workbench/{package}/__init__.py", "")
        for file in files:
            root = ours if file.is_relative_to(ours) else theirs
            name = file.relative_to(root.parent)
            bundle.writestr(str(name), file.read_bytes())
            bundle.writestr(f"{name}c", _compiled(file))
    return buffer.getvalue()


def _compiled(file: Path) -> bytes:
    """A `.pyc` that is not checked against a source, since Python caches nothing that it compiles from a zip."""
    code = importlib.machinery.SourceFileLoader(file.stem, str(file)).get_code(file.stem)
    unchecked_hash = (1).to_bytes(4, "little") + bytes(8)
    return importlib.util.MAGIC_NUMBER + unchecked_hash + marshal.dumps(code)
