"""Runs streaming jobs on this machine, with the results that Hadoop gives."""
