"""`workbench doctor`."""

import sys
import textwrap
import warnings

import click


@click.command()
def command() -> None:
    """Write a file, run a job and run a query on the profile. For each failure, give the cause and the fix."""
    from workbench.doctor.checks import examine
    from workbench.profiles import resolve_profile

    warnings.simplefilter("ignore")  # What they would say becomes a finding.
    profile = resolve_profile()
    print(f"Profile {profile.name!r}", flush=True)
    failures = 0
    for finding in examine(profile):
        label = f"{finding.verdict:<9}{finding.check:<8}"
        print(label + textwrap.indent(finding.text, " " * len(label)).lstrip(), flush=True)
        failures += finding.verdict == "FAILED"
    print(f"{failures} failed." if failures else "Nothing failed.")
    sys.exit(1 if failures else 0)
