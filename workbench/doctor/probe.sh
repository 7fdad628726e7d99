#!/bin/sh
# A mapper that counts its input, and describes the Python named by its argument.
printf 'bytes\t%s\n' "$(wc -c | tr -d ' ')"
printf 'others\t%s\n' "$(for name in python3 python; do command -v $name; done | tr '\n' ' ')"
"$1" -c '
import platform, sys
sys.stdout.write("version\t%s\n" % platform.python_version())
sys.stdout.flush()
from importlib.util import find_spec
sys.stdout.write("lacks\t%s\n" % " and ".join(name for name in ("pandas", "pyarrow") if not find_spec(name)))
' </dev/null
exit 0
