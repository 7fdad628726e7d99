"""Run benchmarks and print one Markdown table for each area."""

import argparse
import importlib
import os
from pathlib import Path

AREAS = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef run(" in path.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)}; all by default")
    parser.add_argument("--size", choices=["usual", "large"], help="one size only; large is at least ten times usual")
    arguments = parser.parse_args()
    # The first slows a peer's scripts, and the second makes every start compile its modules again.
    for name in ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    for area in arguments.areas or AREAS:
        print(f"\n## {area}\n\n| Case | Ours, s | Peer | Peer, s | Speed-up | Note |\n|---|--:|---|--:|--:|---|")
        for size in [arguments.size] if arguments.size else ["usual", "large"]:
            importlib.import_module(f"benchmarks.{area}").run(large=size == "large")


main()
