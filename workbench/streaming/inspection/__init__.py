"""Running a job on a sample, to show it or to test it."""
